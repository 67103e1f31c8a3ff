# SPDX-License-Identifier: GPL-2.0-only
#
# Gives a client module kbench's headers and symbols. Put this line in its Kbuild:
#
# include $(or $(KBENCH_DIR),$(wildcard /lib/modules/$(KERNELRELEASE)/kbench),$(error install kbench-dkms for Linux $(KERNELRELEASE) or set KBENCH_DIR))/kbench.mk
#
# This file uses the include/ and Module.symvers that lie beside it, so these all serve:
#
#   /lib/modules/RELEASE/kbench   left by DKMS and by "make modules_install"
#   KBENCH_DIR=/a/checkout        an absolute path; built for the same kernel
#   lib/kbench in a kernel tree   with CONFIG_KBENCH set, the tree sets KBENCH_DIR itself
#
# KBENCH_DISABLE=1 compiles the sites out. However that macro comes to be
# defined, such a client needs only the headers, so an unbuilt checkout will do.

kbench-home := $(abspath $(dir $(lastword $(MAKEFILE_LIST))))

# Not ccflags-y, which the client may assign further down and its subfolders do not inherit.
kbench-flags := $(if $(filter-out 0 n,$(KBENCH_DISABLE)),-DKBENCH_DISABLE)

# A kernel that has kbench lists its symbols, and its own headers are the ones that match.
ifeq ($(CONFIG_KBENCH),)
kbench-flags += -I$(kbench-home)/include

# Only modpost needs symbols, and by then the objects show whether they use any.
ifneq ($(filter %/Makefile.modpost,$(MAKEFILE_LIST)),)
kbench-wanted = $(shell sed 's/\.ko$$/.o/' $(or $(MODORDER),modules.order) | \
		  xargs -r grep -ls kbench_layout_)
kbench-release := $(shell grep -aos 'vermagic=[^ ]*' $(kbench-home)/module/kbench.ko | cut -d= -f2)

ifeq ($(wildcard $(kbench-home)/Module.symvers),)
kbench-fault := is not built
else ifneq ($(filter-out $(KERNELRELEASE),$(kbench-release)),)
kbench-fault := was built for Linux $(kbench-release)
else
override KBUILD_EXTRA_SYMBOLS += $(kbench-home)/Module.symvers
endif

ifneq ($(and $(kbench-fault),$(kbench-wanted)),)
$(error kbench in $(kbench-home) $(kbench-fault). For Linux $(KERNELRELEASE), run \
	"make -C $(kbench-home) modules KDIR=$(abspath $(objtree))", or install kbench-dkms \
	and leave KBENCH_DIR unset)
endif
endif # modpost
endif # CONFIG_KBENCH

LINUXINCLUDE := $(kbench-flags) $(LINUXINCLUDE)
