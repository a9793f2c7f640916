# A line for each series, in one panel with a key or in a panel each.
#
# Reads: x_ and y_: label, log, min, max, ticks_at[], ticks_text[]
#        series_: label[], colour[], marker[], dash[]
#        panels_across, how many panels stand side by side, or 0 for a single one
#        guides_: x0[], y0[], x1[], y1[], label[]
#        scatter, if set, leaves the lines out of the key
#        $data: series, x, y, low, high, flags, bar

if (!exists("guides_n")) { guides_n = 0 }
panels_n = panels_across ? series_n : 0
across = larger(panels_across, 1)
count = larger(panels_n, 1)
down = (count + across - 1) / across
longest = 0
do for [s = 1:series_n] { longest = larger(longest, strlen(series_label[s])) }
left = 90
right = panels_n ? width - 10 : larger(width - 80 - character * longest, width / 3)
bottom = total - (panels_n ? 24 : 20)
panel_width = (right - left) / real(across)
panel_height = (bottom - head) / real(down)

if (x_log) { set logscale x }
if (y_log) { set logscale y }
set xrange [x_min:x_max]
set yrange [y_min:y_max]
set xtics ()
set for [i = 1:x_ticks_n] xtics add (x_ticks_text[i] x_ticks_at[i])
set grid xtics ytics linestyle 100
set label x_label at screen px((left + right) / 2), py(total - 16) center
set label y_label at screen px(18), py((head + bottom) / 2) center rotate by 90

do for [s = 1:(panels_n ? 0 : series_n)] {
    y = head + 19 * s
    if (!exists("scatter")) {
        set arrow from screen px(right + 8), py(y) to screen px(right + 56), py(y) nohead \
            linetype s linecolor rgb series_colour[s] linewidth 1.6 dashtype series_dash[s]
    }
    set label '' at screen px(right + 32), py(y) front \
        point pointtype series_marker[s] linecolor rgb series_colour[s] linewidth 1.6
    set label series_label[s] at screen px(right + 64), py(y) left
}

do for [g = 1:guides_n] {
    set arrow from guides_x0[g], guides_y0[g] to guides_x1[g], guides_y1[g] nohead linestyle 103
    set label guides_label[g] at guides_x1[g], guides_y1[g] right offset -0.5, 0.6 \
        textcolor rgb '#555555'
}

of(s, value) = column(1) == s ? value : NaN
flagged(bit) = int(column(6)) & bit ? column(3) : NaN

set multiplot
do for [p = 1:count] {
    x = left + (p - 1) % across * panel_width
    y = head + (p - 1) / across * panel_height
    set lmargin at screen px(x)
    set rmargin at screen px(x + panel_width - 18)
    set tmargin at screen py(y + (panels_n ? 26 : 8))
    set bmargin at screen py(y + panel_height - 30)
    set ytics ()
    set for [i = 1:y_ticks_n] ytics add (((p - 1) % across ? ' ' : y_ticks_text[i]) y_ticks_at[i])
    if (panels_n) { set label series_label[p] at screen px(x), py(y + 14) left font bold }
    first = panels_n ? p : 1
    last = panels_n ? p : series_n
    plot for [s = first:last] $data using 2:(of(s, $7)) with impulses \
             linecolor rgb faded(series_colour[s], 0.4) linewidth 9, \
         for [s = first:last] $data using 2:(of(s, $4)):(0):($5 - $4) with vectors nohead \
             linecolor rgb series_colour[s] linewidth 1.6, \
         for [s = first:last] $data using 2:(of(s, $3)) with linespoints \
             linecolor rgb series_colour[s] linewidth 1.6 dashtype series_dash[s] \
             pointtype series_marker[s], \
         $data using 2:(flagged(1)) with points linestyle 101, \
         $data using 2:(flagged(2)) with points linestyle 102
    unset label
}
unset multiplot
unset output
