/* What the CUDA stand-in's files share. */
#pragma once

#include <pthread.h>

#include "standin.h"

extern pthread_mutex_t standin_lock;

int standin_current_device(void);

/* For calls that would break another thread's capture. */
void standin_check_capture(void);

/* Counts a new object; false if its creation is to fail. */
bool standin_create(void);
void standin_destroy(void);

void standin_delay(void);
