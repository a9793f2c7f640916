# Rows of a label, marks along one axis and a remark, under headings.
#
# Reads: x_: label, log, min, max, ticks_at[], ticks_text[]
#        rows_: label[], remark[], heading[]
#        marks_: row[], value[], low[], high[], colour[], marker[], flags[]
#        overflows_: row[], colour[]
#        spans_: row[], from[], to[], text[], short[], colour[]
#        guides_at[], where to draw vertical lines

if (!exists("guides_n")) { guides_n = 0 }
if (!exists("marks_n")) { marks_n = 0 }
if (!exists("overflows_n")) { overflows_n = 0 }
if (!exists("spans_n")) { spans_n = 0 }
label_length = 0
remark_length = 0
do for [r = 1:rows_n] {
    label_length = larger(label_length, rows_heading[r] ? 0 : strlen(rows_label[r]))
    remark_length = larger(remark_length, strlen(rows_remark[r]))
}
left = 36 + character * label_length
right = larger(width - 26 - character * remark_length, left + 100)
set lmargin at screen px(left)
set rmargin at screen px(right)
set tmargin at screen py(head + 4)
set bmargin at screen py(total - 52)

if (x_log) { set logscale x }
set xrange [x_min:x_max]
set yrange [rows_n + 0.6:0.5]
set xtics ()
set for [i = 1:x_ticks_n] xtics add (x_ticks_text[i] x_ticks_at[i])
unset ytics
set border 1
set label x_label at screen px((left + right) / 2), py(total - 14) center

# The grid is drawn row by row, so that it never crosses a heading.
do for [r = 1:rows_n] {
    if (rows_heading[r]) {
        set object rectangle from screen px(10), first r - 0.45 to screen px(width - 10), first r + 0.45 \
            behind noclip fillcolor rgb band fillstyle solid noborder
        set label rows_label[r] at screen px(14), first r left font bold
        continue
    }
    set label rows_label[r] at screen px(left - 10), first r right
    set label rows_remark[r] at screen px(right + 12), first r left
    set arrow from graph 0, first r to graph 1, first r nohead linestyle 100
    set for [i = 1:x_ticks_n] arrow from x_ticks_at[i], r - 0.5 to x_ticks_at[i], r + 0.5 \
        nohead linestyle 100
    set for [i = 1:guides_n] arrow from guides_at[i], r - 0.5 to guides_at[i], r + 0.5 \
        nohead linecolor rgb '#555555'
}

do for [m = 1:marks_n] {
    x = marks_value[m]
    y = marks_row[m]
    if (!x_log) {
        set object rectangle from 0, y - 0.3 to x, y + 0.3 front \
            fillcolor rgb marks_colour[m] fillstyle transparent solid 0.45 noborder
    }
    set arrow from marks_low[m], y to marks_high[m], y nohead front \
        linecolor rgb marks_colour[m] linewidth 2
    set label '' at x, y front \
        point pointtype marks_marker[m] linecolor rgb marks_colour[m] linewidth 1.6
    if (marks_flags[m] & 1) { set label '' at x, y front point linestyle 101 }
    if (marks_flags[m] & 2) { set label '' at x, y front point linestyle 102 }
}
do for [o = 1:overflows_n] {
    y = overflows_row[o]
    set object polygon from 0, y - 0.3 to 0.98 * x_max, y - 0.3 to x_max, y \
        to 0.98 * x_max, y + 0.3 to 0, y + 0.3 to 0, y - 0.3 front \
        fillcolor rgb overflows_colour[o] fillstyle transparent solid 0.2 noborder
    set label 'off the scale' at 0.96 * x_max, y right front font ',11'
}

do for [s = 1:spans_n] {
    y = spans_row[s]
    shade = s > 1 && spans_row[s - 1] == y ? 0.65 - shade : 0.2
    set object rectangle from spans_from[s], y - 0.4 to spans_to[s], y + 0.4 front \
        fillcolor rgb spans_colour[s] fillstyle transparent solid shade noborder
    room = real(spans_to[s] - spans_from[s]) / x_max * (right - left) / (0.9 * character)
    shown = strlen(spans_text[s]) < room ? spans_text[s] : \
           strlen(spans_short[s]) < room ? spans_short[s] : ''
    set label shown at (spans_from[s] + spans_to[s]) / 2.0, y center front font ',11'
}
plot NaN
unset output
