# SPDX-License-Identifier: GPL-2.0-only

CI_TESTS += test-prometheus
LONG_TESTS += test-prometheus

# Unpacked, not installed: installing them would start both servers on every interface.
prometheus_root := build/prometheus

$(prometheus_root):
	@rm -rf $@.tmp && mkdir -p $@.tmp
	cd $@.tmp && apt-get -qq download prometheus prometheus-node-exporter && \
		for deb in *.deb; do dpkg -x $$deb . && rm $$deb || exit; done
	@mv $@.tmp $@

.PHONY: test-prometheus
test-prometheus: $(prometheus_root) ## export to a real promtool, node_exporter and Prometheus
	@$(VM) --install $(COMMAND_PACKAGES) python3-pytest
	@$(MAKE) -j$$(nproc) -C tools
	@PATH="$(CURDIR)/$(prometheus_root)/usr/bin:$$PATH" $(PYTEST) tools/monitoring
