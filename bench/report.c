#include "report.h"
#include "json_writer.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of one operation over one group of matrices, or over "all". Each mean leaves out the rows that lack its number. */
typedef struct {
    const char *operation, *group, *unit;
    int matrices;
    double ratio, least_ratio, share, figure;
} summary;

typedef struct {
    double log_sum;
    int count;
} geometric_mean;

static void include(geometric_mean *mean, double value) {
    if (value > 0) *mean = (geometric_mean){mean->log_sum + log(value), mean->count + 1};
}

static double value_of(geometric_mean mean) { return mean.count ? exp(mean.log_sum / mean.count) : 0; }

static double ratio_of(const bench_row *row) { return row->seconds > 0 ? row->peer_seconds / row->seconds : 0; }

static double share_of(const bench_report *report, const bench_row *row) {
    return row->seconds > 0 ? row->bytes / row->seconds / report->bandwidth : 0;
}

static void print_cell(double value, int width, int decimals) {
    if (value > 0) printf(" %*.*f", width, decimals, value);
    else printf(" %*s", width, "-");
}

static void end_line(double figure, const char *unit) {
    if (figure > 0) printf("  %.2f %s", figure, unit);
    putchar('\n');
    fflush(stdout);
}

void bench_report_begin(bench_report *report) {
    const bench_options *options = report->options;
    if (options->json && !(report->json = fopen(options->json, "w")))
        bench_die("cannot write %s: %s", options->json, strerror(errno));
    printf("Shard %s on %s; peer: %s; %s; scale %g; bandwidth %.1f GB/s\n\n", shard_version(), report->device,
           report->peer ? report->peer : "none", shard_type_name(options->type), options->scale,
           report->bandwidth / 1e9);
    printf("%-24s %-22s %11s %11s %7s %7s\n", "matrix", "operation", "Shard us", "peer us", "ratio", "% bandw");
}

void bench_report_add(bench_report *report, const char *matrix, bench_row row) {
    snprintf(row.matrix, sizeof row.matrix, "%s", matrix);
    if (row.failed) row.seconds = row.figure = 0;
    report->rows = bench_grow(report->rows, report->count + 1, sizeof row);
    report->rows[report->count++] = row;
    printf("%-24s %-22s", row.matrix, row.operation);
    print_cell(1e6 * row.seconds, 11, 1);
    print_cell(1e6 * row.peer_seconds, 11, 1);
    print_cell(ratio_of(&row), 7, 2);
    print_cell(100 * share_of(report, &row), 7, 0);
    if (row.failed) fputs("  FAILED", stdout);
    end_line(row.figure, row.unit);
}

static summary summarise(const bench_report *report, const char *operation, const char *group) {
    summary result = {.operation = operation, .group = group};
    geometric_mean ratio = {0}, share = {0}, figure = {0};
    for (const bench_row *row = report->rows; row < report->rows + report->count; row++) {
        if (row->failed || strcmp(row->operation, operation) != 0) continue;
        if (strcmp(group, "all") != 0 && strcmp(row->group, group) != 0) continue;
        result.matrices++;
        result.unit = row->unit;
        if (ratio_of(row) > 0 && (ratio.count == 0 || ratio_of(row) < result.least_ratio))
            result.least_ratio = ratio_of(row);
        include(&ratio, ratio_of(row));
        include(&share, share_of(report, row));
        include(&figure, row->figure);
    }
    result.ratio = value_of(ratio);
    result.share = value_of(share);
    result.figure = value_of(figure);
    return result;
}

/* In the order in which operations first ran. "all" is left out where it would repeat the only group. */
static int summarise_all(const bench_report *report, summary *summaries) {
    static const char *const groups[] = {"constant", "general", "nonsymmetric", "other", "all"};
    int count = 0;
    for (int i = 0; i < report->count; i++) {
        int first = 0;
        while (strcmp(report->rows[first].operation, report->rows[i].operation) != 0) first++;
        const int before = count;
        for (size_t g = 0; first == i && g < COUNT(groups); g++) {
            const summary each = summarise(report, report->rows[i].operation, groups[g]);
            if (each.matrices > 0 && (g + 1 < COUNT(groups) || count > before + 1)) summaries[count++] = each;
        }
    }
    return count;
}

static void write_json(const bench_report *report, const summary *summaries, int count) {
    json_writer *json = &(json_writer){.stream = report->json, .digits = 6};
    json_open_object(json, NULL);
    json_string(json, "device", report->device);
    json_string(json, "peer", report->peer);
    json_string(json, "type", shard_type_name(report->options->type));
    json_positive(json, "scale", report->options->scale);
    json_positive(json, "bandwidth", report->bandwidth);
    json_open_array(json, "rows");
    for (const bench_row *row = report->rows; row < report->rows + report->count; row++) {
        json_open_object(json, NULL);
        json_string(json, "operation", row->operation);
        json_string(json, "matrix", row->matrix);
        json_string(json, "group", row->group);
        json_positive(json, "seconds", row->seconds);
        json_positive(json, "peer_seconds", row->peer_seconds);
        json_positive(json, "ratio", ratio_of(row));
        json_positive(json, "bandwidth_share", share_of(report, row));
        json_positive(json, "figure", row->figure);
        json_string(json, "unit", row->unit);
        json_flag(json, "failed", row->failed);
        json_close_object(json);
    }
    json_close_array(json);
    json_open_array(json, "means");
    for (const summary *each = summaries; each < summaries + count; each++) {
        json_open_object(json, NULL);
        json_string(json, "operation", each->operation);
        json_string(json, "group", each->group);
        json_positive(json, "matrices", each->matrices);
        json_positive(json, "ratio", each->ratio);
        json_positive(json, "least_ratio", each->least_ratio);
        json_positive(json, "bandwidth_share", each->share);
        json_positive(json, "figure", each->figure);
        json_close_object(json);
    }
    json_close_array(json);
    json_close_object(json);
    if (fclose(report->json) != 0) bench_die("cannot write %s: %s", report->options->json, strerror(errno));
}

int bench_report_end(bench_report *report) {
    summary *summaries = bench_alloc(2 * (int64_t)report->count, sizeof *summaries);
    const int count = summarise_all(report, summaries);
    printf("\n%-22s %-13s %8s %7s %7s %7s\n", "geometric means", "group", "matrices", "ratio", "least", "% bandw");
    for (const summary *each = summaries; each < summaries + count; each++) {
        printf("%-22s %-13s %8d", each->operation, each->group, each->matrices);
        print_cell(each->ratio, 7, 2);
        print_cell(each->least_ratio, 7, 2);
        print_cell(100 * each->share, 7, 0);
        end_line(each->figure, each->unit);
    }
    if (report->json) write_json(report, summaries, count);
    int failures = 0;
    for (int i = 0; i < report->count; i++) failures += report->rows[i].failed;
    if (failures) printf("\n%d of %d rows FAILED\n", failures, report->count);
    free(summaries);
    free(report->rows);
    return failures > 0;
}
