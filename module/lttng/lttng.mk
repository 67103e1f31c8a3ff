# SPDX-License-Identifier: GPL-2.0-only
#
# Gives a Kbuild the headers and symbols of lttng-modules. Sets lttng-dir to
# their source, or to nothing if no provider can be built for this kernel.

lttng-glue := $(abspath $(dir $(lastword $(MAKEFILE_LIST))))
clean-files += lttng.symvers .lttng.cmd

ifneq ($(filter %/Makefile.modpost,$(MAKEFILE_LIST)),)
override KBUILD_EXTRA_SYMBOLS += $(wildcard $(obj)/lttng.symvers)
else ifeq ($(filter %/Makefile.clean,$(MAKEFILE_LIST)),)
lttng-dir ?= $(shell $(lttng-glue)/configure $(abspath $(objtree)) $(abspath $(obj)))
lttng-dir := $(lttng-dir)
endif

ifneq ($(lttng-dir),)
TOP_LTTNG_MODULES_DIR := $(lttng-dir)
include $(lttng-dir)/src/Kbuild.common
ccflags-y += -I$(lttng-dir)/include -I$(lttng-glue)
endif
