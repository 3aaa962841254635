/* The shardline command: picks the subcommand. */
#include <stdio.h>
#include <string.h>

#include "base/nearest.h"
#include "base/size.h"
#include "cli/cli.h"

static const struct {
    const char *name;
    int (*run)(char **arguments);
    const char *job;
} commands[] = {
    {"sample", cmd_sample, "write a small folder of generated pictures to try things on"},
    {"pack", cmd_pack, "turn folders, archives, lists, arrays or HDF5 files into shards"},
    {"info", cmd_info, "describe a dataset, or list the arrays of a file or store"},
    {"stats", cmd_stats, "compute each channel's mean, deviation and range"},
    {"verify", cmd_verify, "check every byte of a dataset"},
    {"stage", cmd_stage, "copy data to each node's own disk, reading it once"},
    {"run", cmd_run, "stream epochs and report their speed"},
    {"preview", cmd_preview, "draw a batch as the model would see it"},
    {"tune", cmd_tune, "try settings, and print the best"},
    {"order", cmd_order, "print a rank's sample ids, without any data"},
    {"doctor", cmd_doctor, "show where each rank runs, and check the launch"},
};

static void print_help(FILE *to) {
    fprintf(to, "Shardline %s: a distributed, sharded data loader.\n\n", shl_version());
    fprintf(to, "Usage: shardline COMMAND [arguments]\n\nCommands:\n");
    for (size_t i = 0; i < SHL_COUNT(commands); i++)
        fprintf(to, "  %-9s%s\n", commands[i].name, commands[i].job);
    fprintf(to, "\n`shardline COMMAND --help` gives each one's options and an example.\n");
}

static int dispatch(const char *word, char **arguments) {
    shl_nearest nearest = {word, strlen(word)};
    for (size_t i = 0; i < SHL_COUNT(commands); i++) {
        if (strcmp(word, commands[i].name) == 0)
            return commands[i].run(arguments);
        shl_nearest_offer(&nearest, commands[i].name, strlen(commands[i].name));
    }
    shl_nearest_offer_choices(&nearest, "--help|--version");
    bool help = strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
    if (!help && strcmp(word, "--version") != 0)
        cli_refuse("unknown command '%s'%s; see `shardline --help`", word,
                   shl_nearest_hint(&nearest, "").text);
    if (help && cli_speaks())
        print_help(stdout);
    else if (cli_speaks())
        printf("shardline %s\n", shl_version());
    return CLI_DONE;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return CLI_MISUSED;
    }
    int status = dispatch(argv[1], argv + 2);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        cli_warn("cannot write to standard output");
        return CLI_FAILED;
    }
    return status;
}
