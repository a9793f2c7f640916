// The CSV holds numbers only, so nothing in it needs quoting or can be a spreadsheet's formula.
#include "bench/explain/explain.h"

void sb_view_csv(FILE *stream, const sb_explain_run *run, const shapbench_explanation *x) {
    const bool several = run->input.rows.several, classes = run->input.asked.target < 0;
    const bool single = sb_network_outputs(run->inputs->network) == 1;
    if (!run->written)
        fprintf(stream, "%s%sfeature_idx,token_id,shap_value\n", several ? "sample," : "",
                classes ? "class," : "");
    for (int j = 0; x && j < x->n_tokens; j++) {
        if (several)
            fprintf(stream, "%d,", x->sample);
        if (classes)
            fprintf(stream, "%d,", single ? !x->opposite : x->target);
        fprintf(stream, "%d,%d,%.9g\n", j, x->token_ids[j], x->values[j]);
    }
}
