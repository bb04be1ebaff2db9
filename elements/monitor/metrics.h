/* A job's status in Prometheus's text format. docs/monitor.md lists the metrics. */
#pragma once

#include "job/job.h"

#define SINO_METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* `status` is from sino_status_new(), with its `platform`. `job` may be NULL. */
GBytes *sino_metrics_text(SinoJob *job, JsonObject *status);
