/* Notices what a job has left in the process, by comparing it with how it was when the watch began. Needs
 * to read /proc/self, and holds three descriptors. Not thread-safe. */
#pragma once

#include "error.h"

#include <stdint.h>

typedef struct QnLeftovers QnLeftovers;

QnLeftovers *qn_leftovers_watch(GError **error);
void qn_leftovers_free(QnLeftovers *leftovers);

/* The descriptors, files and memory that the process gains between these are someone else's. */
void qn_leftovers_pause(QnLeftovers *leftovers);
void qn_leftovers_resume(QnLeftovers *leftovers);

/* OpenMP's threads count too. Takes some milliseconds to say yes. */
bool qn_leftovers_has_threads(const QnLeftovers *leftovers);

/* Takes the memory beyond `accounted_bytes`, up to `max_bytes`, for a library's own from now on. */
void qn_leftovers_excuse(QnLeftovers *leftovers, uint64_t accounted_bytes, uint64_t max_bytes);

/* Child processes, descriptors, files in the working folder, much memory beyond `accounted_bytes`, or another
 * working folder or standard stream. Takes a few system calls. */
bool qn_leftovers_has_resources(QnLeftovers *leftovers, uint64_t accounted_bytes);
