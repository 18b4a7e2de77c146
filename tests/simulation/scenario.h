/* Clusters and work for the simulation, and how soon that work could be done. */
#pragma once

#include "world.h"

/* Of every five nodes one has a GPU, and two have CPUs twice as fast as the other two's. All are open. */
World *scenario_cluster(uint32_t seed, uint32_t n_nodes);
/* Adds a job of a random program and size that any device can run. It is not yet submitted. */
Job *scenario_job(World *world);
void scenario_use_dataset(World *world, Job *job);
/* Arrivals with priorities, selectors, datasets, splits and cancels, on nodes that have pins and are lost. */
void scenario_storm(World *world, uint32_t n_jobs);

/* The time for the jobs from `first` on, if they could be divided at will, and nothing but running took time.
 */
double scenario_lower_bound_ns(const World *world, guint first);
/* The same when whole jobs are dealt to the devices in turn. */
double scenario_round_robin_ns(const World *world);
