//! Places the boxes of an acyclic graph in rows, top to bottom, after Sugiyama, Tagawa and Toda.
//!
//! A row holds a few boxes at most and nothing strays beyond the widest row, so a large plan grows downwards, the
//! way that a page scrolls.

/// As many as fit a screen.
const BOXES_IN_A_ROW: usize = 4;
// In pixels: between two boxes of a row, for an edge that crosses a row, between rows, and at most between two edges
// that meet one box.
const BOX_GAP: f64 = 22.0;
const LANE_WIDTH: f64 = 10.0;
const ROW_GAP: f64 = 34.0;
const WIDEST_EDGE_GAP: f64 = 36.0;
/// How often the rows are gone through, up and then down, to straighten the edges.
const STRAIGHTENING_ROUNDS: usize = 6;
/// Orders the inputs of one box among themselves, and is too small to pass those of the next box.
const INPUT_TIEBREAK: f64 = 1e-4;

#[derive(Clone, Copy, Debug)]
pub(super) struct BoxSize {
    pub width: f64,
    pub height: f64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

pub(super) struct Layout {
    pub boxes: Vec<Rect>,
    /// For each edge, the points that it passes through.
    pub routes: Vec<Vec<(f64, f64)>>,
    pub width: f64,
    pub height: f64,
}

/// A box, or the lane in which a long edge crosses a row.
#[derive(Default)]
struct LayoutCell {
    row: usize,
    /// With the space around it.
    width: f64,
    centre: f64,
    above: Vec<usize>,
    below: Vec<usize>,
}

/// Lays out boxes of the given sizes. Every edge leads from a lower index to a higher one.
pub(super) fn arrange(sizes: &[BoxSize], edges: &[(usize, usize)]) -> Layout {
    // The boxes come first, so that each has the same index as a cell.
    let box_cell =
        |(row, size): (usize, &BoxSize)| LayoutCell { row, width: size.width + BOX_GAP, ..LayoutCell::default() };
    let mut cells: Vec<LayoutCell> = assign_rows(sizes.len(), edges).into_iter().zip(sizes).map(box_cell).collect();
    let chains: Vec<Vec<usize>> = edges.iter().map(|&edge| link_through_lanes(&mut cells, edge)).collect();
    let rows = order_rows(&cells);
    let width = straighten(&mut cells, &rows);

    let mut row_spans = Vec::new();
    let mut top = 0.0;
    for row in &rows {
        let height = row.iter().filter_map(|&cell| sizes.get(cell)).map(|size| size.height).fold(0.0, f64::max);
        row_spans.push(RowSpan { top, height });
        top = top + height + ROW_GAP;
    }
    let place_box = |(cell, &BoxSize { width, height }): (&LayoutCell, &BoxSize)| {
        let row = row_spans[cell.row];
        Rect { x: cell.centre - width / 2.0, y: row.top + (row.height - height) / 2.0, width, height }
    };
    let boxes: Vec<Rect> = cells.iter().zip(sizes).map(place_box).collect();
    let routes = chains.iter().map(|chain| route(chain, &cells, &boxes, &row_spans)).collect();
    Layout { boxes, routes, width, height: (top - ROW_GAP).max(0.0) }
}

#[derive(Clone, Copy)]
struct RowSpan {
    top: f64,
    height: f64,
}

/// The points of an edge through a chain of cells. It is upright within rows, and bends only between them.
fn route(chain: &[usize], cells: &[LayoutCell], boxes: &[Rect], row_spans: &[RowSpan]) -> Vec<(f64, f64)> {
    let &[from, ref lanes @ .., to] = chain else { unreachable!("an edge has two ends") };
    // Edges meet a box side by side, in the order of their other ends.
    let meeting_x = |own: usize, neighbours: &[usize], neighbour: usize| {
        let order = |cell: usize| (cells[cell].centre, cell);
        let rank = neighbours.iter().filter(|&&other| order(other) < order(neighbour)).count();
        let gap = (boxes[own].width / (neighbours.len() + 1) as f64).min(WIDEST_EDGE_GAP);
        cells[own].centre + gap * (rank as f64 - (neighbours.len() - 1) as f64 / 2.0)
    };
    let row_top = |cell: usize| row_spans[cells[cell].row].top;
    let row_bottom = |cell: usize| row_top(cell) + row_spans[cells[cell].row].height;

    let start = meeting_x(from, &cells[from].below, *lanes.first().unwrap_or(&to));
    let end = meeting_x(to, &cells[to].above, *lanes.last().unwrap_or(&from));
    let mut points = vec![(start, boxes[from].y + boxes[from].height), (start, row_bottom(from))];
    for &lane in lanes {
        points.extend([(cells[lane].centre, row_top(lane)), (cells[lane].centre, row_bottom(lane))]);
    }
    points.extend([(end, row_top(to)), (end, boxes[to].y)]);
    points.dedup();
    points
}

/// Puts each box in the lowest row that has room and is above all that it leads to.
fn assign_rows(count: usize, edges: &[(usize, usize)]) -> Vec<usize> {
    let mut sources = vec![Vec::new(); count];
    for &(from, to) in edges {
        sources[to].push(from);
    }
    // Levels count from the bottom.
    let mut level = vec![0; count];
    let mut filled = vec![0; count + 1];
    for node in (0..count).rev() {
        while filled[level[node]] == BOXES_IN_A_ROW {
            level[node] += 1;
        }
        filled[level[node]] += 1;
        for &source in &sources[node] {
            level[source] = level[source].max(level[node] + 1);
        }
    }
    let top = level.iter().copied().max().unwrap_or(0);
    level.into_iter().map(|level| top - level).collect()
}

/// Links two boxes through a lane in each row between them.
fn link_through_lanes(cells: &mut Vec<LayoutCell>, (from, to): (usize, usize)) -> Vec<usize> {
    let mut chain = vec![from];
    for row in cells[from].row + 1..cells[to].row {
        chain.push(cells.len());
        cells.push(LayoutCell { row, width: LANE_WIDTH, ..LayoutCell::default() });
    }
    chain.push(to);
    for pair in chain.windows(2) {
        cells[pair[0]].below.push(pair[1]);
        cells[pair[1]].above.push(pair[0]);
    }
    chain
}

/// Orders each row by the places of its cells' neighbours in the row below, which draws a tree with no crossing.
fn order_rows(cells: &[LayoutCell]) -> Vec<Vec<usize>> {
    let mut rows = vec![Vec::new(); cells.iter().map(|cell| cell.row + 1).max().unwrap_or(0)];
    for (id, cell) in cells.iter().enumerate() {
        rows[cell.row].push(id);
    }
    let mut place = vec![0.0; cells.len()];
    for row in rows.iter_mut().rev() {
        let key = |id: usize| {
            let among_inputs = |below: usize| cells[below].above.iter().position(|&other| other == id).unwrap_or(0);
            mean(cells[id].below.iter().map(|&below| place[below] + among_inputs(below) as f64 * INPUT_TIEBREAK))
                .unwrap_or(f64::MAX)
        };
        let mut keyed: Vec<(f64, usize)> = row.iter().map(|&id| (key(id), id)).collect();
        keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (at, (_, id)) in keyed.into_iter().enumerate() {
            row[at] = id;
            place[id] = at as f64;
        }
    }
    rows
}

/// Moves each cell towards its neighbours, keeping the order of its row. Returns the width of the whole.
fn straighten(cells: &mut [LayoutCell], rows: &[Vec<usize>]) -> f64 {
    let width = rows.iter().map(|row| row.iter().map(|&id| cells[id].width).sum()).fold(0.0, f64::max);
    for cell in cells.iter_mut() {
        cell.centre = width / 2.0;
    }
    for _ in 0..STRAIGHTENING_ROUNDS {
        for row in rows.iter().rev().chain(rows) {
            straighten_row(cells, row, width);
        }
    }
    width
}

/// Neighbouring cells that would overlap, and so are shifted together from where they lie when packed to the left.
#[derive(Clone, Copy)]
struct Pool {
    sum_of_wanted_shifts: f64,
    cells: usize,
}

impl Pool {
    fn shift(self) -> f64 {
        self.sum_of_wanted_shifts / self.cells as f64
    }
}

/// The least-squares places of a row's cells, by pooling adjacent violators.
fn straighten_row(cells: &mut [LayoutCell], row: &[usize], width: f64) {
    let mut pools: Vec<Pool> = Vec::new();
    let mut packed_width = 0.0;
    for cell in row.iter().map(|&id| &cells[id]) {
        let wanted = mean(cell.above.iter().chain(&cell.below).map(|&id| cells[id].centre)).unwrap_or(cell.centre);
        let mut pool = Pool { sum_of_wanted_shifts: wanted - packed_width - cell.width / 2.0, cells: 1 };
        while let Some(overlapping) = pools.pop_if(|last| last.shift() > pool.shift()) {
            pool.sum_of_wanted_shifts += overlapping.sum_of_wanted_shifts;
            pool.cells += overlapping.cells;
        }
        pools.push(pool);
        packed_width += cell.width;
    }
    let slack = (width - packed_width).max(0.0);
    let shifts = pools.iter().flat_map(|pool| std::iter::repeat_n(pool.shift().clamp(0.0, slack), pool.cells));
    let mut left = 0.0;
    for (&id, shift) in row.iter().zip(shifts) {
        cells[id].centre = left + shift + cells[id].width / 2.0;
        left += cells[id].width;
    }
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}
