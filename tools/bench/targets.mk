# SPDX-License-Identifier: GPL-2.0-only

LONG_TESTS += test-bench

.PHONY: bench test-bench

bench: ## measure kbench's overhead beside other methods (ROW; ACCEL=kvm or native: in cycles)
	@$(VM) --install python3
	@tools/bench/overhead $(if $(ACCEL),--accel $(ACCEL)) $(ROW)

test-bench: ## check that the benchmark's ways of counting agree
	@$(VM) --install python3-pytest
	@$(PYTEST) tools/bench/tests
