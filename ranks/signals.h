/* The signal handlers that a caller can ask for. */
#pragma once

#include "shardline_group.h"

/* The last signal that arrived while this group watched, or 0. */
int shl_signals_caught(const shl_group *group);

/* Puts the earlier handlers back, if this group watches; but not over later ones. */
void shl_signals_release(const shl_group *group);
