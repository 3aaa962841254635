/* shardline doctor: shows where each rank runs, and names the mistakes of the launch. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <hwloc.h>

#include "base/thread.h"
#include "cli/args.h"
#include "cli/cli.h"
#include "cli/diagnosis.h"
#include "cli/job.h"
#include "cli/versions.h"
#include "device/device.h"
#include "device/numa.h"
#include "image/gpu/decoder.h"
#include "image/gpu/finisher.h"

static void view_cpus(rank_view *view) {
    shl_cpu_mask mask = shl_cpu_mask_get();
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    for (unsigned cpu = 0; cpus && cpu < 8 * sizeof mask; cpu++)
        if (mask.words[cpu / 64] >> cpu % 64 & 1)
            view->allowed_cpus += hwloc_bitmap_set(cpus, cpu) == 0;
    if (cpus)
        hwloc_bitmap_list_snprintf(view->cpu_list, sizeof view->cpu_list, cpus);
    hwloc_bitmap_free(cpus);
    view->node_cpus = (int)sysconf(_SC_NPROCESSORS_ONLN);
}

/* Opening one for a small picture tries each back end. */
static void view_decoder(rank_view *view, const shl_device *device) {
    const shl_dimensions size = {64, 64};
    shl_excerpt_limits limits =
        shl_excerpt_limits_for((shl_picture_limits){size, 1 << 16}, size.width);
    shl_gpu_decoder_setup setup = {device->index, 1, 1, limits,
                                   shl_work_layout_for(limits.room, size)};
    shl_gpu_decoder *decoder = NULL;
    const char *name = NULL;
    shl_error reason = {0};
    bool works = shl_gpu_decoder_open(&setup, &decoder, &name, &reason) == SHL_OK;
    shl_gpu_decoder_close(decoder);
    snprintf(view->decoder, sizeof view->decoder, "%s", works ? name : "cpu");
    snprintf(view->decoder_reason, sizeof view->decoder_reason, "%.319s", reason.message);
}

/* The one that a loader would take. */
static void view_gpu(rank_view *view, int local_rank) {
    shl_device device = {0};
    shl_error error;
    view->gpu_fails =
        shl_device_open(&device, (shl_device_request){SHL_DEVICE_AUTO, SHL_AUTO, local_rank},
                        &error) != SHL_OK ||
        (device.kind == SHL_DEVICE_CUDA && shl_finisher_load(&device, &error) != SHL_OK);
    snprintf(view->gpu, sizeof view->gpu, "%.159s", view->gpu_fails ? error.message : device.name);
    memcpy(view->gpu_address, device.address, sizeof view->gpu_address);
    memcpy(view->decoder, "cpu", sizeof "cpu");
    if (!view->gpu_fails && device.kind == SHL_DEVICE_CUDA)
        view_decoder(view, &device);
    view->gpu_index = device.index;
    view->visible_gpus = device.visible;
    shl_numa_binding numa;
    shl_numa_open(&numa, device.address, view->cpus);
    shl_numa_close(&numa);
    view->numa_node = numa.node;
    view->near_cpus = numa.near_cpus;
    if (device.ops)
        device.ops->close(&device);
}

static json_t *rank_json(const rank_view *r, int rank) {
    return json_pack("{s:i, s:o, s:s, s:i, s:i, s:i, s:o, s:s, s:i, s:s, s:o}", "rank", rank,
                     "host", cli_json_text(r->host), "cpus", r->cpu_list, "workers", r->cpus,
                     "visible_gpus", r->visible_gpus, "device_index",
                     r->visible_gpus ? r->gpu_index : -1, "device_name", cli_json_text(r->gpu),
                     "device_address", r->gpu_address, "numa_node", r->numa_node, "decoder",
                     r->decoder, "decoder_reason", cli_json_text(r->decoder_reason));
}

static shl_status print_json(const rank_view *ranks, int world, shl_cursor findings,
                             shl_error *error) {
    json_t *list = json_array(), *lines = json_array();
    for (int rank = 0; rank < world; rank++)
        json_array_append_new(list, rank_json(&ranks[rank], rank));
    while (findings.left)
        json_array_append_new(lines, cli_json_text(shl_cursor_text(&findings)));
    json_t *result = versions_json();
    json_object_set_new(result, "ranks", list);
    json_object_set_new(result, "findings", lines);
    return cli_print_json(result, error);
}

static void print_text(const rank_view *ranks, int world, shl_cursor findings) {
    json_t *versions = versions_in_words(), *version;
    const char *name;
    json_object_foreach(versions, name, version) {
        printf("%-14s %s\n", name, json_string_value(version));
    }
    json_decref(versions);
    printf("\n%5s  %-16s %-16s %7s  GPU\n", "rank", "host", "CPUs", "workers");
    for (const rank_view *r = ranks; r < ranks + world; r++) {
        printf("%5d  %-16s %-16s %7d  ", (int)(r - ranks), r->host, r->cpu_list, r->cpus);
        if (r->visible_gpus)
            printf("%d of %d: %s at %s", r->gpu_index, r->visible_gpus, r->gpu, r->gpu_address);
        else
            printf("none (%s)", r->gpu);
        if (r->numa_node >= 0)
            printf(", NUMA node %d", r->numa_node);
        putchar('\n');
    }
    for (const rank_view *r = ranks; r < ranks + world; r++)
        if (r->visible_gpus && (r == ranks || strcmp(r->decoder_reason, r[-1].decoder_reason) != 0))
            printf("\nFrom rank %d on, --decode gpu would use: %s%s%s\n", (int)(r - ranks),
                   r->decoder, *r->decoder_reason ? "; " : "", r->decoder_reason);
    puts(findings.left ? "" : "\nNo mistake was found in this launch.");
    while (findings.left)
        printf("- %s\n", shl_cursor_text(&findings));
}

static shl_status work(shl_group *group, void *as_json, shl_error *error) {
    const shl_group_info *info = &group->info;
    rank_view mine = {.local_world = info->local_world, .cpus = info->cpus};
    snprintf(mine.host, sizeof mine.host, "%s", shl_group_get_host(group, info->rank));
    view_cpus(&mine);
    view_gpu(&mine, info->local_rank);
    shl_bytes ranks = {0}, findings = {0};
    shl_status status = shl_group_gather(group, &mine, sizeof mine, &ranks, "report", error);
    if (status == SHL_OK && info->rank == 0) {
        diagnose((const rank_view *)ranks.data, info->world, &findings);
        shl_cursor lines = {findings.data, findings.size};
        if (*(bool *)as_json)
            status = print_json((const rank_view *)ranks.data, info->world, lines, error);
        else
            print_text((const rank_view *)ranks.data, info->world, lines);
    }
    shl_bytes_free(&ranks);
    shl_bytes_free(&findings);
    return status;
}

int cmd_doctor(char **arguments) {
    bool json = false;
    double timeout = 120;
    arg_option options[] = {
        {"json", NULL, ARG_FLAG, &json, "report as JSON"},
        {"timeout", "SECONDS", ARG_REALS, &timeout, "longest wait for other ranks (default 120)"},
        {0},
    };
    arg_command command = {"doctor", "",
                           "Prints the libraries' versions and each rank's host, CPUs and GPU, and "
                           "names mistakes in the\n"
                           "launch with their cures. Start it just as you start your training.",
                           "srun --mpi=pmix --cpus-per-task=8 shardline doctor", options};
    args_parse(&command, arguments);
    return job_run((job_options){timeout, SHL_BARRIER_MPI}, work, &json);
}
