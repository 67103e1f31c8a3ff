# SPDX-License-Identifier: GPL-2.0-only
#
# "make test" runs kselftest/torture.sh for 20 seconds, with a fixed seed.

.PHONY: torture

torture: ## random abuse on four CPUs (ROW, SEED, DURATION: seconds on each row, default 600)
	@seed=$(or $(SEED),$$(od -An -N4 -tu4 /dev/urandom | tr -d ' ')); \
	seconds=$(or $(DURATION),600); passed=0; failed=0; \
	for row in $$(echo $(or $(ROW),debug 6.12-rt arm64-smp) | tr , ' '); do \
		echo "make torture ROW=$$row SEED=$$seed DURATION=$$seconds"; \
		if $(VM) $$row --cpus 4 --no-icount --timeout $$((seconds + 600)) \
			--exec "TORTURE_SEED=$$seed TORTURE_SECONDS=$$seconds sh ./torture.sh"; \
		then passed=$$((passed + 1)); else failed=$$((failed + 1)); fi; \
	done; \
	echo "$$passed passed, $$failed failed"; test $$failed = 0
