// Where each variant's time goes, launch by launch.
#include "bench/figures/gnuplot.h"
#include "bench/figures/rows.h"
#include "bench/plot/entries.h"
#include "bench/plot/plot.h"

typedef struct {
    const char *name;
    double us;
} part;
typedef SB_LIST(part) parts;

// Launches of one kernel are added together.
static void add_part(parts *all, const char *name, double us) {
    SB_EACH (known, *all)
        if (strcmp(known->name, name) == 0) {
            known->us += us;
            return;
        }
    *SB_PUSH(*all) = (part){name, us};
}

static parts parts_of(const sb_result *point, sb_source source) {
    parts all = {0};
    if (source == SB_ESTIMATED) {
        for (int i = 0; i < point->cost->n_launches; i++)
            add_part(&all, point->cost->launches[i].name,
                     point->cost->launches[i].figures.estimated_us);
    } else {
        SB_EACH (kernel, point->kernels)
            add_part(&all, kernel->name, kernel->duration_us);
    }
    return all;
}

// The point's time, if the profiler gave one for each of its launches.
static double profiled_time(const sb_result *point) {
    SB_EACH (kernel, point->kernels)
        if (!(kernel->duration_us > 0))
            return NAN;
    return point->kernels.count ? sb_gpu_time(point) : NAN;
}

static void add_entry(sb_rows *rows, const sb_results *results, const sb_result *point,
                      sb_source source) {
    const parts all = parts_of(point, source);
    double total = 0, done = 0;
    SB_EACH (p, all)
        total += p->us;
    if (!(total > 0))
        return;
    sb_rows_add(rows, sb_entry_label(results, point),
                sb_format("%s%s", sb_time_text(total), sb_error_remark(point)));
    SB_EACH (p, all) {
        const char *name = sb_clip(p->name, 24);
        sb_rows_span(rows, point, 100 * done / total, 100 * (done + p->us) / total,
                     sb_format("%s %s", name, sb_time_text(p->us)), name);
        done += p->us;
    }
    sb_figure_credit(&rows->figure, results, point, source);
}

void sb_draw_launches(const sb_results *results, sb_gallery *gallery, sb_source source) {
    const bool estimated = source == SB_ESTIMATED;
    const sb_metric time = estimated ? sb_estimated_time : profiled_time;
    sb_rows rows = sb_rows_new(estimated ? "Estimated time of each launch" : "Time of each launch");
    sb_span shapes[SB_MAX_FEATURED];
    const int count = sb_leading_shapes(results, time, shapes);
    for (int i = 0; i < count; i++) {
        sb_rows_heading(&rows, sb_shape_text(shapes[i].begin, SB_BY_SHAPE, SB_AXES));
        const sb_entries entries = sb_entries_of(shapes[i], time);
        SB_EACH (entry, entries)
            add_entry(&rows, results, *entry, source);
    }
    if (isinf(rows.range.min))
        return;
    sb_figure_note(&rows.figure,
                   "Each variant at its fastest block size, with its launches in order. %s",
                   estimated ? "Each includes the overhead of launching it."
                             : "The times are CUPTI's, without the gaps between launches.");
    sb_gallery_draw(
        gallery, estimated ? "estimated-launches" : "launches", shapes[0].begin->workload,
        sb_rows_finish(&rows, "share of the variant's time (%)", SB_LINEAR), sb_script_rows);
}
