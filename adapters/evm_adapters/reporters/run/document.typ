// The layout of report.pdf. document.py gives its values.
#let report = json("values.json")

#let (ink, muted, rule, wash) = (rgb("#1c2630"), rgb("#5a6672"), rgb("#cfd6dd"), rgb("#f3f5f7"))
#let (accent, good, warn) = (rgb("#17486b"), rgb("#0b6b43"), rgb("#8a4b00"))
#let hairline = 0.5pt + rule
#let strong(body) = text(weight: 700, body)
#let small(body) = text(size: 7.5pt, fill: muted, body)

#set document(title: report.title)
#set text(font: report.fonts, fallback: false, size: 9pt, fill: ink, lang: "en", number-width: "tabular")
#set par(leading: 0.6em, spacing: 0.9em)
#set block(spacing: 0.9em)
// A long word without spaces would otherwise run out of its column.
#show regex("[\x21-\x7e]{22,}"): word => word.text.clusters().join(h(0.01pt))
#show heading.where(level: 1): title => {
  block(above: 7mm, below: 3mm, text(size: 12pt, fill: accent, strong(title.body)))
}
#show heading.where(level: 2): title => text(size: 10.5pt, strong(title.body))

#let standing = if report.signature == none [Unverified, written #report.written] else [
  Signed by #report.signature.name, #report.signature.time
]
#let foot = context {
  set text(size: 7pt, fill: muted)
  block(width: 100%, stroke: (top: hairline), inset: (top: 2mm), grid(
    columns: (1fr, auto),
    column-gutter: 6mm,
    row-gutter: 0.6em,
    [#text(fill: ink, report.whose.join(" · ")) \ #standing],
    counter(page).display((number, total) => [Page #number of #total], both: true),
    grid.cell(colspan: 2, report.colophon),
  ))
}
#set page(paper: report.paper, margin: (x: 18mm, top: 16mm, bottom: 27mm), footer: foot, footer-descent: 5mm)

// PARTS

#let badge(title, style) = {
  let unconfirmed = (rgb("#075a78"), rgb("#e8f7fc"))
  let looks = (good: (good, rgb("#dff3e9")), warn: (warn, rgb("#fdebd0")), unseen: (white, muted))
  let (colour, fill) = looks.at(style, default: unconfirmed)
  let edge = if style not in looks { (paint: colour, thickness: 0.6pt, dash: "dashed") }
  let words = text(size: 8pt, fill: colour, strong(title))
  box(fill: fill, stroke: edge, radius: 6pt, inset: (x: 5pt), outset: (y: 3pt), words)
}

#let tag(site) = {
  let number = text(size: 8pt, fill: white, strong(str(site.number)))
  box(fill: rgb(site.colour), radius: 2pt, width: 5.4mm, outset: (y: 2.5pt), align(center, number))
}

#let facts(title, rows, terms) = {
  block(below: 2.6mm, text(size: 7.5pt, fill: accent, tracking: 0.06em, strong(upper(title))))
  let cells = rows.map(((term, value)) => (
    text(fill: muted, term),
    if term == "Name" { text(size: 11pt, strong(value)) } else { value },
  ))
  grid(columns: (terms, 1fr), row-gutter: 2.2mm, align: horizon, ..cells.flatten())
}

#let notice(title, words) = block(
  width: 100%,
  fill: rgb("#fdf5e8"),
  stroke: (left: 2pt + warn),
  inset: (x: 3mm, y: 2.4mm),
  spacing: 2mm,
)[#strong(title) #words]

// Lengths are in hundredths of the picture's side.
#let ring(marker, unit) = {
  let (x, y) = marker.point.map(value => value * unit)
  let radius = marker.radius * unit
  let (inner, outer) = marker.ticks.map(value => value * unit)
  let (pieces, drawn) = marker.pieces
  let pitch = 2 * calc.pi * radius / pieces
  let dash = if drawn < 1 { (drawn * pitch + 0.01pt, (1 - drawn) * pitch - 0.01pt) }
  for (paint, width) in ((black, 1.05), (rgb(..marker.colour), 0.55)) {
    let pen = (paint: paint, thickness: width * unit, cap: "round")
    place(dx: x - radius, dy: y - radius, circle(radius: radius, stroke: pen + (dash: dash)))
    for (across, down) in ((1, 0), (-1, 0), (0, 1), (0, -1)) {
      let at(distance) = (x + across * distance, y + down * distance)
      place(line(start: at(inner), end: at(outer), stroke: pen))
    }
  }
}

#let figure-of(figure, side) = {
  if figure.picture == none {
    block(width: side, height: side, fill: wash, radius: 2pt, inset: 3mm, align(horizon, small(figure.absent)))
  } else {
    block(width: side, height: side, radius: 2pt, clip: true, {
      image(figure.picture.file, width: side, height: side)
      if figure.picture.marker != none { place(top + left, box(ring(figure.picture.marker, side / 100))) }
    })
  }
  if "banner" in figure {
    let words = align(center, text(size: 7.5pt, fill: white, strong(figure.banner)))
    block(above: 0.6mm, width: side, fill: muted, radius: 2pt, inset: 1.2mm, words)
  }
  block(above: 2mm, width: side, text(size: 7.5pt)[#strong(figure.title) \ #small(figure.caption)])
}

#let history(details) = for found in details {
  // A short one is not parted at the end of a line.
  let stated = found.facts.map(((term, value)) => {
    let fact = [#small(term) #value]
    if value.len() < 40 { box(fact) } else { fact }
  })
  block(width: 100%, stroke: (top: hairline), inset: (top: 2mm), spacing: 2.6mm, {
    block(sticky: true, below: 2mm, text(size: 7.5pt, strong(found.title)))
    text(size: 8.5pt, stated.join(h(3mm, weak: true)))
  })
}

#let endomicroscopy(clip) = block(breakable: false, above: 3.5mm, {
  [#strong(clip.title) #clip.outcome]
  if clip.figures.len() > 0 {
    let cell(figure) = {
      block(width: 100%, height: 26mm, fill: black, image(figure.file, width: 100%, height: 100%, fit: "contain"))
      block(above: 1.5mm, small(figure.label))
    }
    grid(columns: (1fr,) * 6, gutter: 2mm, ..clip.figures.map(cell))
    small[#if clip.figures.len() > 1 [The nearest diagnosed images of the atlas, nearest first.] #clip.caution]
  }
})

// Beside two pictures there is room for the details.
#let site-body(site, width) = {
  let title = heading(level: 2)[#tag(site) #h(1mm) #site.name]
  let result = [#small(site.review) #h(2mm) #badge(site.verdict.title, site.verdict.style)]
  block(sticky: true, below: 3mm, grid(columns: (1fr, auto), column-gutter: 4mm, align: horizon, title, result))
  if site.remark != "" { block(sticky: true, below: 2.5mm, text(size: 8.5pt, site.remark)) }
  let (gap, count) = (3mm, site.figures.len())
  let beside = count <= 2
  // More than four are too small to compare, so the likeliest frames then get a row of their own.
  let earlier = site.figures.filter(figure => "banner" not in figure).len()
  let across = if count > 4 { calc.max(earlier, 3) } else { count }
  let side = if beside { 52mm } else { (width + gap) / across - gap }
  let cells = site.figures.map(figure => block(breakable: false, figure-of(figure, side)))
  if count > 4 { cells = cells.slice(0, earlier) + ([],) * (across - earlier) + cells.slice(earlier) }
  grid(columns: (side,) * across + if beside { (1fr,) }, gutter: gap, ..cells, ..if beside {
    (history(site.details),)
  })
  if not beside { history(site.details) }
  if site.clip != none { endomicroscopy(site.clip) }
}

// A site stays on one page if it can, so that nothing of it is taken for another's.
#let site-section(site) = block(above: 7mm, layout(room => {
  let body = site-body(site, room.width)
  block(breakable: measure(body, width: room.width).height > 0.85 * room.height, body)
}))

#let signed(signature) = block(breakable: false, above: 6mm, width: 100%, fill: wash, radius: 2pt, inset: 4mm)[
  #small[Read, verified and signed electronically by]
  #block(spacing: 2.6mm, text(size: 12pt, strong(signature.name)))
  #(signature.time, report.institution).filter(part => part != "").join(" · ")
]

#let overview(sites) = {
  let two-lines((first, second)) = if first != "" [#first \ #small(second)] else if second != "" { second }
  let always = (
    ("Site", 1.4fr, site => grid(columns: 2, column-gutter: 2mm, tag(site), site.name)),
    ("Result", auto, site => badge(site.verdict.title, site.verdict.style)),
  )
  let if-known = (
    ("Place", 1fr, site => two-lines(site.place)),
    ("Latest histology", 1.2fr, site => two-lines(site.histology)),
    ("Next surveillance", auto, site => if site.next != "" { site.next }),
  )
  let columns = always + if-known.filter(((_, _, cell)) => sites.any(site => cell(site) != none))
  table(
    columns: columns.map(column => column.at(1)),
    stroke: (x, y) => (bottom: if y == 0 { 0.8pt + accent } else { hairline }),
    inset: (x, _) => (left: if x == 0 { 0mm } else { 3mm }, right: 0mm, y: 1.9mm),
    table.header(..columns.map(column => small(strong(column.first())))),
    ..sites.map(site => columns.map(column => table.cell(breakable: false, column.last()(site)))).flatten(),
  )
}

#let chart(chart) = {
  let entry(key) = {
    let label = align(center, text(size: 7pt, fill: rgb(key.ink), strong(key.label)))
    let chip = box(width: 14mm, fill: rgb(key.fill), stroke: 0.4pt + ink, radius: 5pt, outset: (y: 2pt), label)
    grid(columns: 2, column-gutter: 2mm, chip, text(size: 7.5pt)[#strong(key.name): #key.words])
  }
  block(breakable: false, sticky: true, {
    align(center, image(chart.file, width: 88%, fit: "contain"))
    small(chart.note)
  })
  grid(columns: (1fr, 1fr), column-gutter: 6mm, row-gutter: 2.6mm, ..chart.key.map(entry))
}

// THE DOCUMENT

#block(width: 100%, stroke: (bottom: 1.2pt + accent), inset: (bottom: 4mm), below: 5mm, grid(
  columns: (1fr, auto),
  column-gutter: 6mm,
  align: bottom,
  {
    if report.institution != "" { block(below: 3.5mm, text(size: 10pt, fill: muted, report.institution)) }
    text(size: 20pt, fill: accent, strong(report.title))
  },
  if report.signature == none { badge("Unverified", "warn") } else { badge("Signed", "good") },
))

#block(below: 5mm, grid(
  columns: (1fr, 1fr),
  column-gutter: 8mm,
  facts("Patient", report.patient, 14mm), facts("Examination", report.examination, 30mm),
))

#for (title, words) in report.notices { notice(title, words) }
#if report.unprintable {
  notice("Missing font.")[
    A character that no font here has is printed as its Unicode number, such as \[U+13E3\].
    #if report.font_packages != () [On Debian, install #report.font_packages.join(" and ").]
  ]
}

= #report.headline
#if report.sites != () { overview(report.sites) }
#if report.not_gone != none { report.not_gone }

#if report.chart != none or report.extents.len() > 0 [= Barrett's chart]
#if report.chart != none { chart(report.chart) }
#if report.extents.len() > int(report.chart != none) {
  block(above: 5mm, grid(columns: 2, column-gutter: 4mm, row-gutter: 2mm, ..report.extents.flatten()))
}

#if report.signature != none { signed(report.signature) }

#if report.sites != () [
  = Each site through its examinations
  #block(sticky: true, small(report.key))
]
#for site in report.sites { site-section(site) }
