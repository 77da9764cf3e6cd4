/* The steps on plain arrays that assembly and halos are built from, through the kernel table. */
#include "fixtures.h"

#include "src/context/context.h"

#include <inttypes.h>

static const int64_t counts[] = {0, 1, 65, 3001, 100003};

static shard_dense new_ints(const test_env *env, bool wide, int64_t count, const int64_t *ints) {
    const shard_dense vector = new_vector(env, wide ? SHARD_I64 : SHARD_I32, count, NULL);
    MUST(shard_upload(env->context, vector.values, ref_pack_ints(vector.type, count, ints, 0),
                      (size_t)count * ref_size(vector.type)));
    return vector;
}

static shard_ints ints_of(shard_dense vector) { return (shard_ints){vector.values, vector.type == SHARD_I64}; }

TEST(array_scan_gives_starts_and_their_end) {
    test_random random = {3};
    shard_device *device = &env->context->device;
    for (size_t turn = 0; turn < 2 * COUNT(counts); turn++) {
        const size_t mark = test_mark();
        const int64_t count = counts[turn / 2] * (turn == 7 ? 3 : 1);
        int64_t *lengths = test_alloc(count + 1, sizeof *lengths), *want = test_alloc(count + 1, sizeof *want);
        for (int64_t i = 0; i <= count; i++) {
            lengths[i] = test_random_below(&random, turn % 2 ? INT64_C(1) << 40 : 9);
            want[i] = i == 0 ? 1 : want[i - 1] + lengths[i - 1];
        }
        const shard_dense starts = new_ints(env, turn % 2, count + 1, lengths);
        MUST(device->kernels.array.scan(device, count, 1, ints_of(starts)));
        EXPECT_INTS("starts", count + 1, read_ints(env, starts, 0), want);
        test_release(mark);
    }
}

TEST(array_look_up_adds_a_multiple_in_any_widths_and_in_place) {
    shard_device *device = &env->context->device;
    for (int widths = 0; widths < 8; widths++) {
        const shard_dense table = new_ints(env, widths & 1, 3, (int64_t[]){10, 20, 30});
        const shard_dense index = new_ints(env, widths & 2, 4, (int64_t[]){2, 0, 0, 1});
        const shard_dense out = new_ints(env, widths & 4, 4, (int64_t[]){5, 6, 7, 8});
        const shard_lookup less = {ints_of(table), ints_of(index), ints_of(out), -1};
        MUST(device->kernels.array.look_up(device, 4, &less, ints_of(out)));
        EXPECT_INTS("less an array", 4, read_ints(env, out, 0), ((int64_t[]){25, 4, 3, 12}));
        MUST(device->kernels.array.look_up(device, 4, &(shard_lookup){ints_of(out), .factor = 100}, ints_of(out)));
        EXPECT_INTS("plus the position", 4, read_ints(env, out, 0), ((int64_t[]){25, 104, 203, 312}));
    }
}

TEST(array_sort_is_stable) {
    static const int64_t limits[] = {1, 2, 2048, 2049, INT32_MAX, INT64_C(1) << 40, INT64_MAX};
    test_random random = {1};
    shard_device *device = &env->context->device;
    for (size_t turn = 0; turn < COUNT(limits) * (COUNT(counts) - env->small); turn++) {
        const size_t mark = test_mark();
        const int64_t count = counts[turn / COUNT(limits)], limit = limits[turn % COUNT(limits)];
        test_describe("%" PRId64 " keys below %" PRId64, count, limit);
        /* One row, with keys for columns and positions for values. */
        const ref_matrix row = ref_new(1, limit, count);
        row.offsets[1] = count;
        for (int64_t i = 0; i < count; i++) {
            row.columns[i] = i % 3 == 2 ? row.columns[i / 2] : limit - 1 - test_random_below(&random, i ? limit : 1);
            row.values[i] = (double)i;
        }
        const shard_dense keys = new_ints(env, limit > INT32_MAX || turn % 3 == 0, count, row.columns);
        const shard_dense order = new_vector(env, turn % 2 ? SHARD_I64 : SHARD_I32, count, NULL);
        MUST(device->kernels.array.sort(device, count, limit, ints_of(keys), ints_of(order)));
        const ref_matrix sorted = ref_sorted(&row);
        EXPECT_INTS("keys", count, read_ints(env, keys, 0), sorted.columns);
        EXPECT_VALUES("order", count, read_vector(env, order), sorted.values);
        test_release(mark);
    }
}

TEST(array_scatter_gather_and_add) {
    test_random random = {2};
    shard_device *device = &env->context->device;
    for (size_t turn = 0; turn < (SHARD_I8 + 1) * (COUNT(counts) - env->small); turn++) {
        const size_t mark = test_mark();
        const shard_type type = (shard_type)(turn % (SHARD_I8 + 1));
        const int64_t count = counts[turn / (SHARD_I8 + 1)];
        test_describe("%" PRId64 " of %s", count, shard_type_name(type));
        const ref_value *values = ref_random_values(type, count, &random);
        ref_value *moved = test_alloc(count, sizeof *moved);
        int64_t *places = test_alloc(count, sizeof *places);
        for (int64_t i = 0; i < count; i++) {
            places[i] = (7 * i + 3) % count; /* no count is a multiple of 7, so no place repeats */
            moved[places[i]] = values[i];
        }
        const shard_ints index = ints_of(new_ints(env, turn % 2, count, places));
        const shard_dense in = new_vector(env, type, count, values), out = new_vector(env, type, count, NULL);
        const shard_dense back = new_vector(env, type, count, NULL);
        MUST(device->kernels.array.scatter(device, count, ref_size(type), index, in.values, out.values));
        MUST(device->kernels.array.gather(device, count, ref_size(type), index, out.values, back.values));
        EXPECT_VALUES("scattered", count, read_vector(env, out), moved);
        EXPECT_VALUES("gathered", count, read_vector(env, back), values);
        if (type <= SHARD_C64) {
            MUST(device->kernels.array.scatter_add(device, count, type, index, in.values, back.values));
            for (int64_t i = 0; i < count; i++) moved[i] = ref_round(type, moved[i] + values[i]);
            EXPECT_VALUES("added", count, read_vector(env, back), moved);
        }
        test_release(mark);
    }
}
