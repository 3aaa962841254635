/* Adds up the ranks' measures, and prints them. */
#include "cli/run_report.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/size.h"

static const char *device_word(const shl_loader_info *loader) {
    return loader->device == SHL_DEVICE_CUDA ? "cuda" : "cpu";
}

static json_t *setup_json(const shl_group_info *group, const shl_dataset_info *dataset,
                          const shl_loader_info *loader) {
    return json_pack(
        "{s:s, s:i, s:I, s:I, s:I, s:i, s:i, s:s, s:o, s:b, s:s, s:s, s:o, s:s, s:o, s:f, s:[]}",
        "version", shl_version(), "ranks", group->world, "dataset_samples",
        (json_int_t)dataset->samples, "global_batch", (json_int_t)loader->global_batch,
        "steps_per_epoch", (json_int_t)loader->steps, "workers", loader->workers, "prefetch",
        loader->prefetch, "device", device_word(loader), "device_name",
        cli_json_text(loader->device_name), "pinned", loader->pinned, "kernels", loader->kernels,
        "barrier", group->barrier, "barrier_reason", cli_json_text(group->barrier_reason),
        "decoder", loader->decoder, "decoder_reason", cli_json_text(loader->decoder_reason),
        "gpu_share", loader->gpu_share, "epochs");
}

static void print_setup(const shl_group_info *group, const shl_dataset_info *dataset,
                        const shl_loader_info *loader, shl_progress from) {
    printf("%s, global batch %" PRIu64 ", %s per epoch; %s with %s each\n",
           cli_count(dataset->samples, "sample").text, loader->global_batch,
           cli_count(loader->steps, "step").text, cli_count((uint64_t)group->world, "rank").text,
           cli_count((uint64_t)loader->workers, "worker").text);
    printf("device %s (%s)%s, kernels %s, barrier %s", device_word(loader), loader->device_name,
           loader->pinned ? ", pinned" : "", loader->kernels, group->barrier);
    if (loader->device == SHL_DEVICE_CUDA && *group->barrier_reason)
        printf(" (%s)", group->barrier_reason);
    if (loader->gpu_share > 0 || *loader->decoder_reason)
        printf(", decoder %s", loader->decoder);
    if (*loader->decoder_reason)
        printf(" (%s)", loader->decoder_reason);
    if (*loader->placement)
        printf(", %s", loader->placement);
    if (loader->block)
        printf(", blocks of %s", cli_count(loader->block, "sample").text);
    if (from.steps)
        printf("\nresuming after %s, in epoch %" PRIu64 " at position %" PRIu64,
               cli_count(from.steps, "step").text, from.epoch, from.position);
    printf("\nepoch    samples  seconds  samples/s      MB/s  waiting  slowest rank\n");
    fflush(stdout);
}

void run_report_start(run_report *report, const run_options *options, const shl_group_info *group,
                      const shl_dataset_info *dataset, const shl_loader_info *loader,
                      shl_progress from) {
    *report = (run_report){.speaks = group->rank == 0,
                           .offers_to_gpu = loader->gpu_share > 0,
                           .has_cache = options->storage.cache != NULL,
                           .step_seconds = options->step_ms / 1000};
    if (report->speaks && options->json) {
        report->json = setup_json(group, dataset, loader);
        json_object_update_new(
            report->json, json_pack("{s:s, s:I, s:{s:I, s:I, s:I}}", "placement", loader->placement,
                                    "epoch_length", (json_int_t)loader->epoch_length, "start",
                                    "epoch", (json_int_t)from.epoch, "position",
                                    (json_int_t)from.position, "steps", (json_int_t)from.steps));
        json_object_update_new(report->json,
                               json_pack("{s:i, s:I, s:i, s:I, s:I, s:I}", "reads", loader->reads,
                                         "read_ahead", (json_int_t)loader->read_ahead, "nodes",
                                         group->nodes, "lanes", (json_int_t)loader->lanes, "block",
                                         (json_int_t)loader->block, "window",
                                         (json_int_t)loader->window));
    } else if (report->speaks) {
        print_setup(group, dataset, loader, from);
    }
}

/* Counts add up, the epoch lasts as long as its longest rank, and waiting is the ranks' mean. */
static run_measures combine(const run_measures *ranks, int world, int *slowest) {
    run_measures all = {.steps = ranks[0].steps};
    *slowest = 0;
    for (int r = 0; r < world; r++) {
        all.samples += ranks[r].samples;
        all.stored_bytes += ranks[r].stored_bytes;
        shl_traffic_add(&all.traffic, &ranks[r].traffic);
        all.skipped += ranks[r].skipped;
        all.gpu_decoded += ranks[r].gpu_decoded;
        all.seconds = SHL_MAX(all.seconds, ranks[r].seconds);
        all.wait_seconds += ranks[r].wait_seconds / world;
        if (ranks[r].own_seconds > ranks[*slowest].own_seconds)
            *slowest = r;
    }
    return all;
}

static double hit_rate(const shl_traffic *t) {
    return t->cache_bytes ? (double)t->cache_bytes / (double)(t->cache_bytes + t->bytes) : 0;
}

static json_t *traffic_json(const shl_traffic *t) {
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:f, s:I}", "source_opens", (json_int_t)t->opens,
                     "source_reads", (json_int_t)t->reads, "source_bytes", (json_int_t)t->bytes,
                     "retries", (json_int_t)t->retries, "cache_bytes", (json_int_t)t->cache_bytes,
                     "cache_hit_rate", hit_rate(t), "memory_hits", (json_int_t)t->memory_hits);
}

static void add_epoch(run_report *report, uint64_t epoch, bool complete, run_measures all,
                      int slowest) {
    double rate = (double)all.samples / all.seconds, wait_share = all.wait_seconds / all.seconds;
    double megabytes = (double)all.stored_bytes / 1e6 / all.seconds;
    report->samples += all.samples;
    report->steps += all.steps;
    report->seconds += all.seconds;
    double utilisation = (double)all.steps * report->step_seconds / all.seconds;
    if (report->json) {
        json_t *row = json_pack(
            "{s:I, s:b, s:I, s:I, s:I, s:f, s:f, s:f, s:f, s:i, s:I, s:I}", "epoch",
            (json_int_t)epoch, "complete", complete, "steps", (json_int_t)all.steps, "samples",
            (json_int_t)all.samples, "bytes_read", (json_int_t)all.stored_bytes, "seconds",
            all.seconds, "samples_per_second", rate, "megabytes_per_second", megabytes,
            "wait_share", wait_share, "slowest_rank", slowest, "skipped", (json_int_t)all.skipped,
            "gpu_decoded", (json_int_t)all.gpu_decoded);
        json_object_update_new(row, traffic_json(&all.traffic));
        json_object_set_new(row, "utilisation", json_real(utilisation));
        json_array_append_new(json_object_get(report->json, "epochs"), row);
        return;
    }
    printf("%5" PRIu64 " %10" PRIu64 " %8.2f %10.0f %9.1f %7.0f%% %13d", epoch, all.samples,
           all.seconds, rate, megabytes, 100 * wait_share, slowest);
    if (report->offers_to_gpu)
        printf("  (%" PRIu64 " decoded on the GPU)", all.gpu_decoded);
    if (report->step_seconds > 0)
        printf("  (%.1f%% utilisation)", 100 * utilisation);
    if (report->has_cache && all.traffic.cache_bytes + all.traffic.bytes > 0)
        printf("  (%.0f%% from the cache)", 100 * hit_rate(&all.traffic));
    if (all.traffic.retries)
        printf("  (%" PRIu64 " retried)", all.traffic.retries);
    if (all.skipped)
        printf("  (%" PRIu64 " skipped)", all.skipped);
    puts(complete ? "" : "  (stopped early)");
    fflush(stdout);
}

shl_status run_report_epoch(run_report *report, shl_group *group, uint64_t epoch, bool complete,
                            const run_measures *mine, shl_error *error) {
    shl_bytes ranks = {0};
    shl_status status = shl_group_gather(group, mine, sizeof *mine, &ranks, "report", error);
    if (status == SHL_OK && report->speaks) {
        int slowest;
        run_measures all = combine((const run_measures *)ranks.data, group->info.world, &slowest);
        add_epoch(report, epoch, complete, all, slowest);
    }
    shl_bytes_free(&ranks);
    return status;
}

shl_status run_report_finish(run_report *report, shl_status status, int signal, shl_error *error) {
    if (!report->json || status != SHL_OK) {
        json_decref(report->json);
        return status;
    }
    json_object_set_new(report->json, "total",
                        json_pack("{s:I, s:I, s:f, s:f}", "steps", (json_int_t)report->steps,
                                  "samples", (json_int_t)report->samples, "seconds",
                                  report->seconds, "samples_per_second",
                                  report->samples ? (double)report->samples / report->seconds : 0));
    json_object_set_new(report->json, "signal", json_integer(signal));
    return cli_print_json(report->json, error);
}
