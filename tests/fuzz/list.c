/* Two bytes of options, and a list. None of the files that it names is opened. */
#include "pack/list/list.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2)
        return 0;
    shl_choices choices = {
        .paths = {(const char *[]){"list.csv"}, 1},
        .keep = {(const char *[]){"w=weight"}, data[0] & 1},
        .list = {.path_column = data[0] & 2 ? (data[0] & 64 ? "column2" : "path") : NULL,
                 .suffix = (data[0] & 6) == 6 ? ".jpg" : NULL,
                 .label_column = data[0] & 8 ? (data[0] & 128 ? "label:weight" : "label") : NULL,
                 .decimal = data[0] & 16 ? ',' : '\0',
                 .labels_are_names = data[0] & 32,
                 .missing = data[1] & 1 ? "0" : NULL,
                 .label_separator = "\0, |"[data[1] >> 1 & 3],
                 .labels_are_folders = data[1] & 8 && !(data[0] & 8),
                 .is_multi_hot = data[1] & 16,
                 .has_short_header = data[1] & 32}};
    shl_sample_list sample_list = {0};
    if (shl_list_parse(&sample_list, &choices, (shl_value){data + 2, size - 2}, NULL) == SHL_OK)
        for (uint64_t i = 0; i < sample_list.head.count; i++) {
            const shl_listed_sample *sample = shl_sample_list_sample_at(&sample_list, i);
            REQUIRE(sample->fault || *shl_sample_list_text(&sample_list, sample->name));
            REQUIRE(i == 0 || sample->line > shl_sample_list_sample_at(&sample_list, i - 1)->line);
        }
    shl_sample_list_free(&sample_list);
    return 0;
}
