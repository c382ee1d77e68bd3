// Each page of a report, with a stamp in its top margin.
#let stamp = text(size: 16pt, weight: 700, fill: rgb("#b3261e"))[WITHDRAWN. This report no longer holds.]
#set page(width: auto, height: auto, margin: 0pt, foreground: place(top + center, dy: 6mm, stamp))

#for number in range(int(sys.inputs.pages)) {
  page(image(sys.inputs.file, page: number + 1))
}
