/* SPDX-License-Identifier: GPL-2.0-only */
/* What libFuzzer calls in each target. */
#ifndef KBENCH_FUZZ_H
#define KBENCH_FUZZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif /* KBENCH_FUZZ_H */
