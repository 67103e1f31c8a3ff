/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KBENCH_CLIENTS_H
#define KBENCH_CLIENTS_H

/* Sets every site's static key as the settings say. Under kbench_lock. */
void kbench_clients_switch(void);

int kbench_clients_init(void);
void kbench_clients_exit(void);

#endif /* KBENCH_CLIENTS_H */
