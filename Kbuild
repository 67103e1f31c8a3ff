# SPDX-License-Identifier: GPL-2.0-only
obj-$(if $(KBUILD_EXTMOD),m,$(CONFIG_KBENCH)) += module/

ifneq ($(KBUILD_EXTMOD),)
# Ahead of the copies in a tree that kbench was linked into.
LINUXINCLUDE := -I$(src)/include $(LINUXINCLUDE)

obj-m += module/lttng/
# Only this Kbuild is read for modpost. The file is there if the provider was compiled.
override KBUILD_EXTRA_SYMBOLS += $(wildcard $(obj)/module/lttng/lttng.symvers)
endif
