/* Random arrays, stored in random ways, and random selections of them, against H5Dread. */
#include <stdio.h>
#include <unistd.h>
#include <utime.h>

#include <hdf5.h>

#include "array/convert.h"
#include "dataset/dataset.h"
#include "support.h"

enum {
    MOST_AXES = 4,
    LONGEST = 1400
};

typedef struct stored {
    int rank;
    hsize_t dims[MOST_AXES];
    size_t count;
    double *values; /* as H5Dread gives them */
} stored;

static hid_t draw_creation(shl_random *random, const stored *s, hsize_t *limits) {
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    if (draw(random, 0, 1))
        H5Pset_fill_value(creation, H5T_NATIVE_INT, &(int){77});
    if (draw(random, 0, 3) == 0) {
        if (s->count < 4000 && draw(random, 0, 3) == 0)
            H5Pset_layout(creation, H5D_COMPACT);
        return creation;
    }
    hsize_t chunk[MOST_AXES];
    for (int axis = 0; axis < s->rank; axis++) {
        int length = (int)s->dims[axis];
        chunk[axis] = (hsize_t)draw(random, draw(random, 0, 2) ? length / 8 + 1 : length, length);
        limits[axis] = draw(random, 0, 3) ? s->dims[axis] : H5S_UNLIMITED;
    }
    H5Pset_chunk(creation, s->rank, chunk);
    for (int left = draw(random, 0, 3), used = 0; left > 0; left--) {
        int filter = draw(random, 0, 2);
        if (!(used >> filter & 1))
            filter == 0   ? H5Pset_shuffle(creation)
            : filter == 1 ? H5Pset_deflate(creation, 1)
                          : H5Pset_fletcher32(creation);
        used |= 1 << filter;
    }
    if (draw(random, 0, 4) == 0)
        H5Pset_chunk_opts(creation, H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS);
    return creation;
}

static hid_t create_file(shl_random *random) {
    hid_t creation = H5Pcreate(H5P_FILE_CREATE), access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_userblock(creation, draw(random, 0, 2) ? 0 : 1024);
    if (draw(random, 0, 1))
        H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST);
    hid_t file = H5Fcreate("a.h5", H5F_ACC_TRUNC, creation, access);
    H5Pclose(creation);
    H5Pclose(access);
    return file;
}

/* Often only a corner is written, or nothing, which leaves chunks unallocated. */
static stored write_array(shl_random *random) {
    const hid_t types[] = {H5T_STD_U8LE,   H5T_STD_I16BE,  H5T_STD_U32LE, H5T_STD_I64BE,
                           H5T_IEEE_F32LE, H5T_IEEE_F32BE, H5T_IEEE_F64LE};
    stored s = {draw(random, 1, MOST_AXES), .count = 1};
    hsize_t limits[MOST_AXES], written[MOST_AXES], start[MOST_AXES] = {0};
    int long_axis = draw(random, 1, 4), writes = draw(random, 0, 9);
    for (int axis = 0; axis < s.rank; axis++) {
        s.count *= limits[axis] = s.dims[axis] =
            (hsize_t)draw(random, 1, axis == long_axis ? LONGEST : 7);
        written[axis] = writes > 2 ? s.dims[axis] : (s.dims[axis] + 1) / 2;
    }
    s.values = malloc(s.count * sizeof(double));
    for (size_t i = 0; i < s.count; i++)
        s.values[i] = draw(random, 0, 120);
    hid_t file = create_file(random), creation = draw_creation(random, &s, limits);
    hid_t space = H5Screate_simple(s.rank, s.dims, limits);
    hid_t dataset =
        H5Dcreate2(file, "x", types[draw(random, 0, 6)], space, H5P_DEFAULT, creation, H5P_DEFAULT);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, written, NULL);
    CHECK(writes == 0 ||
          H5Dwrite(dataset, H5T_NATIVE_DOUBLE, space, space, H5P_DEFAULT, s.values) >= 0);
    CHECK(H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, s.values) >= 0);
    H5Dclose(dataset);
    H5Sclose(space);
    H5Pclose(creation);
    H5Fclose(file);
    return s;
}

/* What a description should give, worked out the long way. An index of -1 is padding. */
typedef struct expectation {
    int lengths[MOST_AXES], indices[MOST_AXES][LONGEST + 8], order[MOST_AXES];
    int before, channel_axis;
} expectation;

__attribute__((format(printf, 2, 3))) static void say(shl_bytes *text, const char *format, ...) {
    char words[200];
    va_list arguments;
    va_start(arguments, format);
    shl_bytes_put(text, words, (size_t)vsnprintf(words, sizeof words, format, arguments));
    va_end(arguments);
}

static int draw_selector(shl_random *random, int length, int *indices, shl_bytes *text) {
    int kind = draw(random, 0, 4), count = 0;
    if (kind == 0) {
        for (int left = draw(random, 1, 6); left > 0; left--, count++) {
            indices[count] = draw(random, 0, length - 1);
            say(text, "%s%d%s", count ? "," : "[", indices[count] - length * draw(random, 0, 1),
                left > 1 ? "" : "]");
        }
        return count;
    }
    int first = kind > 2 ? 0 : draw(random, 0, length - 1),
        last = kind > 2 ? length - 1 : draw(random, 0, length - 1);
    int step =
        (kind == 1 ? draw(random, 1, draw(random, 0, 1) ? 3 : 400) : 1) * (last < first ? -1 : 1);
    for (int i = first; step > 0 ? i <= last : i >= last; i += step)
        indices[count++] = i;
    say(text, "%d:%d:%d", first, step > 0 ? last + 1 : last - 1 - length, step);
    return count;
}

static void draw_fit(shl_random *random, int *length, int *indices, shl_bytes *text) {
    int fit = draw(random, SHL_MAX(*length - 5, 1), *length + 5), before[LONGEST];
    memcpy(before, indices, (size_t)*length * sizeof(int));
    for (int i = 0, from = (*length - fit) / 2; i < fit; i++, from++)
        indices[i] = from >= 0 && from < *length ? before[from] : -1;
    say(text, ", \"pad\": 99, \"fit\": [%d]", *length = fit);
}

static void draw_description(shl_random *random, const stored *s, expectation *e, shl_bytes *text) {
    e->before = draw(random, 0, SHL_MIN((int)s->dims[0] - 1, 2));
    e->lengths[0] = e->before + 1;
    for (int i = 0; i <= e->before; i++)
        e->indices[0][i] = i;
    say(text, "{\"fields\": {\"x\": {\"path\": \"x\", \"steps\": \"%d:1\"", -e->before);
    for (int axis = 1; axis < s->rank; axis++) {
        say(text, axis == 1 ? ", \"select\": \"" : ",");
        e->lengths[axis] = draw_selector(random, (int)s->dims[axis], e->indices[axis], text);
    }
    say(text, "%s", s->rank > 1 ? "\"" : "");
    if (s->rank > 1 && draw(random, 0, 3) == 0)
        draw_fit(random, &e->lengths[s->rank - 1], e->indices[s->rank - 1], text);
    e->channel_axis = draw(random, 0, 2) ? 0 : draw(random, 0, s->rank - 1);
    for (size_t c = 0; e->channel_axis && c < s->dims[e->channel_axis]; c++)
        say(text, "%s%zu", c ? "," : ", \"normalise\": {\"std\": 2, \"mean\": [", c % 16);
    if (e->channel_axis)
        say(text, "]}, \"channel_axis\": %d", e->channel_axis - 1);
    for (int axis = 0, shuffles = !draw(random, 0, 2); axis < s->rank; axis++) {
        int place = shuffles ? draw(random, 0, axis) : axis;
        e->order[axis] = e->order[place];
        e->order[place] = axis;
    }
    for (int axis = 0; axis < s->rank; axis++)
        say(text, "%s%d", axis ? "," : ", \"transpose\": [", e->order[axis]);
    static const char *const dtypes[] = {"null", "null", "null", "\"f16\"", "\"f64\"", "\"i32\""};
    say(text, "], \"dtype\": %s, \"direct\": %s}}}",
        dtypes[draw(random, 0, e->channel_axis ? 4 : 5)], draw(random, 0, 7) ? "true" : "false");
    shl_bytes_put_text(text, "");
}

static double expected_at(const stored *s, const expectation *e, uint64_t id, size_t place) {
    int indices[MOST_AXES] = {0};
    for (int i = s->rank - 1; i >= 0; place /= (size_t)e->lengths[e->order[i--]])
        indices[e->order[i]] = e->indices[e->order[i]][place % (size_t)e->lengths[e->order[i]]];
    size_t index = id + (size_t)indices[0];
    for (int axis = 1; axis < s->rank; axis++) {
        if (indices[axis] < 0)
            return 99;
        index = index * s->dims[axis] + (size_t)indices[axis];
    }
    return e->channel_axis ? (s->values[index] - indices[e->channel_axis] % 16) / 2
                           : s->values[index];
}

static shl_dataset *open_file(const char *path, const char *description, uint64_t cache) {
    shl_files_options options;
    shl_files_options_init(&options, sizeof options);
    options.paths = &path;
    options.path_count = 1;
    options.description = description;
    options.chunk_cache = cache;
    shl_dataset *dataset;
    ck_assert_msg(!shl_dataset_open_files(&options, &dataset, &error), "%s: %.900s", error.message,
                  description);
    return dataset;
}

static void check_sample(shl_reader *reader, const stored *s, const expectation *e, uint64_t id,
                         unsigned parts, const char *description) {
    const shl_column *column = reader->dataset->columns;
    size_t size = 0, value_size = shl_dtype_size(column->field.dtype), count = 1;
    uint8_t *got = memset(malloc(column->max_size), 0x7b, column->max_size);
    for (unsigned part = 0; part < parts; part++)
        OK(shl_reader_load(reader, (shl_load){id, 0, got, column->max_size, part, parts}, &size,
                           &error));
    for (int axis = 0; axis < s->rank; axis++)
        count *= (size_t)e->lengths[axis];
    CHECK(size == count * value_size);
    for (size_t i = 0; i < count; i++) {
        double value;
        shl_convert(&(shl_box){got + i * value_size, (uint8_t *)&value},
                    &(shl_conversion){column->field.dtype, .to = SHL_F64});
        if (value != expected_at(s, e, id, i))
            ck_abort_msg("value %zu is %g, not %g: %.900s", i, value, expected_at(s, e, id, i),
                         description);
    }
    free(got);
}

START_TEST(any_selection_of_any_array_equals_h5dread) {
    shl_random random = {(uint64_t)_i, 0};
    for (int trial = 0; trial < 150; trial++) {
        stored s = write_array(&random);
        for (int selection = 0; selection < 3; selection++) {
            expectation e = {0};
            shl_bytes text = {0};
            draw_description(&random, &s, &e, &text);
            shl_dataset *dataset =
                open_file("a.h5", (char *)text.data, UINT64_C(1) << draw(&random, 6, 22));
            CHECK(dataset->info.samples == s.dims[0] - (hsize_t)e.before);
            shl_reader *reader;
            OK(shl_reader_open(dataset, &reader, &error));
            for (uint64_t id = 0; id < dataset->info.samples; id++)
                check_sample(reader, &s, &e, id,
                             dataset->traits->is_divisible ? (unsigned)draw(&random, 1, 4) : 1,
                             (char *)text.data);
            shl_reader_close(reader);
            shl_dataset_close(dataset);
            shl_bytes_free(&text);
        }
        free(s.values);
    }
    ck_assert_int_eq(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE | H5F_OBJ_DATASET | H5F_OBJ_GROUP),
                     0);
}
END_TEST

static void write_counting(const char *path, hsize_t rows, hsize_t length, hid_t creation) {
    uint32_t *values = malloc(rows * length * sizeof *values);
    for (uint32_t i = 0; i < rows * length; i++)
        values[i] = i;
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT),
          space = H5Screate_simple(2, (hsize_t[]){rows, length}, NULL);
    hid_t dataset =
        H5Dcreate2(file, "x", H5T_NATIVE_UINT32, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    CHECK(H5Dwrite(dataset, H5T_NATIVE_UINT32, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
    H5Dclose(dataset);
    H5Sclose(space);
    H5Fclose(file);
    free(values);
}

enum {
    LARGE = 1700000 /* values of a sample that three workers share */
};

static int check_whole_row(void *context, const shl_sample *sample, shl_error *failure) {
    const uint32_t *values = sample->data[0];
    uint32_t wrong = 0;
    for (uint32_t i = 0; i < LARGE; i++)
        wrong |= values[i] ^ (uint32_t)(sample->id * LARGE + i);
    return wrong != 0;
}

static shl_dataset *pack_large(shl_dataset *files) {
    shl_writer_options options = numbers_options(1 << 30);
    options.fields = files->info.fields[0];
    options.field_count = 1;
    shl_writer *writer;
    shl_value value = {malloc(sizeof(uint32_t) * LARGE)};
    OK(shl_writer_open("d", &options, &writer, &error));
    for (uint64_t id = 0; id < files->info.samples; id++) {
        OK(shl_dataset_read(files, id, "x", (void *)value.data, sizeof(uint32_t) * LARGE,
                            &value.size, &error));
        OK(shl_writer_append(writer, NULL, &value, &error));
    }
    OK(shl_writer_commit(writer, &error));
    shl_writer_close(writer);
    free((void *)value.data);
    shl_dataset_close(files);
    OK(shl_dataset_open("d", &files, &error));
    return files;
}

/* In a file with checksummed chunks, and in shards. The middle sample is damaged. */
START_TEST(workers_share_a_large_sample_and_the_last_finishes_it) {
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 2, (hsize_t[]){1, 100000});
    H5Pset_fletcher32(creation);
    write_counting("a.h5", 3, LARGE, creation);
    H5Pclose(creation);
    shl_dataset *dataset = open_file("a.h5", "{\"fields\": {\"x\": \"x\"}}", 0);
    dataset = _i ? pack_large(dataset) : dataset;
    flip_bit(_i ? "d/shard-00000.h5" : "a.h5", dataset->info.bytes / 2);
    if (!_i) { /* or it would notice the change */
        shl_dataset_close(dataset);
        dataset = open_file("a.h5", "{\"fields\": {\"x\": \"x\"}}", 0);
    }
    setup s;
    setup_init(&s, 2, 3);
    s.sampler.shuffle = SHL_SHUFFLE_NONE;
    s.loader.transform = check_whole_row;
    s.loader.on_bad = SHL_ON_BAD_SKIP;
    s.loader.device = SHL_DEVICE_CPU;
    shl_loader *loader;
    OK(shl_loader_open(dataset, &s.loader, &loader, &error));
    for (int step = 0; step < 2; step++) {
        const shl_batch *batch;
        OK(shl_loader_next(loader, NULL, &batch, &error));
        ck_assert(batch->valid[0] && !batch->valid[1] && batch->skipped == (step == 0));
        for (size_t i = LARGE; i < 2 * (size_t)LARGE; i++)
            CHECK(((const uint32_t *)batch->fields[0]->data)[i] == 0);
        OK(shl_batch_release(batch, NULL, &error));
    }
    shl_loader_close(loader);
    shl_dataset_close(dataset);
}
END_TEST

START_TEST(a_source_that_goes_after_open_is_an_error) {
    write_counting("source.h5", 4, 3, H5P_DEFAULT);
    hid_t file = H5Fcreate("v.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT),
          creation = H5Pcreate(H5P_DATASET_CREATE);
    hid_t space = H5Screate_simple(2, (hsize_t[]){4, 3}, NULL);
    H5Pset_virtual(creation, space, "source.h5", "x", space);
    H5Dclose(H5Dcreate2(file, "x", H5T_NATIVE_UINT32, space, H5P_DEFAULT, creation, H5P_DEFAULT));
    H5Sclose(space);
    H5Pclose(creation);
    H5Fclose(file);
    shl_dataset *dataset = open_file("v.h5", "{\"fields\": {\"x\": \"x\"}}", 0);
    unlink("source.h5");
    for (int again = 0; again < 2; again++)
        FAILS(shl_dataset_read(dataset, 1, "x", (uint32_t[3]){0}, 12, &(size_t){0}, &error),
              SHL_ERR_IO, "cannot open its source source.h5");
    shl_dataset_close(dataset);
}
END_TEST

static void write_pair(const char *path, const char *first, const char *second) {
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(1, (hsize_t[]){1}, NULL);
    for (const char *name = first; name; name = name == first ? second : NULL) {
        hid_t array =
            H5Dcreate2(file, name, H5T_NATIVE_CHAR, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
        H5Dwrite(array, H5T_NATIVE_CHAR, H5S_ALL, H5S_ALL, H5P_DEFAULT, name);
        H5Dclose(array);
    }
    H5Sclose(space);
    H5Fclose(file);
}

START_TEST(a_file_that_changes_before_its_first_read_is_noticed) {
    write_pair("a.h5", "x", "y");
    write_pair("b.h5", "y", "x");
    shl_dataset *dataset = open_file("a.h5", "{\"fields\": {\"x\": \"x\"}}", 0);
    CHECK((!_i || rename("b.h5", "a.h5") == 0) && utime("a.h5", &(struct utimbuf){1, 1}) == 0);
    char value = 0;
    FAILS(shl_dataset_read(dataset, 0, "x", &value, 1, &(size_t){0}, &error), SHL_ERR_IO,
          _i ? "has been replaced" : "has been written to or touched");
    shl_dataset_close(dataset);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, any_selection_of_any_array_equals_h5dread, 0, 8);
    tcase_add_loop_test(tests, workers_share_a_large_sample_and_the_last_finishes_it, 0, 2);
    tcase_add_loop_test(tests, a_file_that_changes_before_its_first_read_is_noticed, 0, 2);
    tcase_add_test(tests, a_source_that_goes_after_open_is_an_error);
}
