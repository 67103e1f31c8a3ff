# SPDX-License-Identifier: GPL-2.0-only
obj-$(if $(KBUILD_EXTMOD),m,$(CONFIG_KBENCH)) += module/
