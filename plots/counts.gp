# A table with a column for each counter, and in each cell a bar behind the count.
#
# Reads: counters_name[], which head the columns
#        rows_: label[], heading[]
#        bars_: row[], column[], share[], ideal[], text[], colour[], marker[]

longest = 0
do for [r = 1:rows_n] { longest = larger(longest, rows_heading[r] ? 0 : strlen(rows_label[r])) }
left = smaller(44 + character * longest, width / 2)
set lmargin at screen px(left)
set rmargin at screen px(width - 10)
set tmargin at screen py(head + 30)
set bmargin at screen py(total - 10)
set xrange [1:counters_n + 1]
set yrange [rows_n + 0.5:0.5]
unset tics
unset border

do for [i = 1:counters_n] {
    set label counters_name[i] at first i, screen py(head + 16) left font bold
}
do for [r = 1:rows_n] {
    if (rows_heading[r]) {
        set object rectangle from screen px(10), first r - 0.45 to graph 1, first r + 0.45 \
            behind noclip fillcolor rgb '#f0f0f0' fillstyle solid noborder
        set label rows_label[r] at screen px(14), first r left font bold
    } else {
        set label rows_label[r] at screen px(left - 28), first r right
    }
}
do for [b = 1:bars_n] {
    x = bars_column[b]
    y = bars_row[b]
    set object rectangle from x, y - 0.38 to x + 0.92 * bars_share[b], y + 0.38 back \
        fillcolor rgb bars_colour[b] fillstyle transparent solid 0.3 noborder
    if (bars_ideal[b] < bars_share[b]) {
        set object rectangle from x + 0.92 * bars_ideal[b], y - 0.38 \
            to x + 0.92 * bars_share[b], y + 0.38 back \
            fillcolor rgb bars_colour[b] fillstyle transparent solid 0.6 noborder
    }
    set arrow from x, y - 0.5 to x, y + 0.5 nohead linecolor rgb '#999999'
    set label bars_text[b] at x + 0.03, y left front
    if (x == 1) {
        set label '' at screen px(left - 15), first y front \
            point pointtype bars_marker[b] linecolor rgb bars_colour[b] linewidth 1.6
    }
}
plot NaN
unset output
