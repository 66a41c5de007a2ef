#include "sparse/layout.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "sparse/ordering.hpp"

namespace specgcn {
namespace {

// A chunk of long rows ends early, at about this many entries, so that threads can share them.
constexpr Offset kChunkEntries = 16384;
// What finishing a row costs, in entries.
constexpr Offset kRowCost = 3;

void cut_into_chunks(const Csr& csr, Layout& layout) {
  layout.cost = {0};
  for (Index begin = 0, end = 0; begin < csr.rows; begin = end) {
    Offset entries = 0;
    while (end < csr.rows && end - begin < kMostChunkRows &&
           (entries < kChunkEntries || (end - begin) % kSliceRows != 0))
      entries += csr.length(layout.source_row(end++));
    layout.chunks.push_back({begin, end, end, begin});
    layout.cost.push_back(layout.cost.back() + entries + kRowCost * (end - begin));
  }
}

// columns_of(chunk) gives the least and the greatest column that a chunk reads, or its own rows.
template <class Columns>
void find_reach(const Csr& csr, Layout& layout, int threads, Columns columns_of) {
  const auto& chunks = layout.chunks;
  const Index count = static_cast<Index>(chunks.size());
  const auto chunk_of = [&](Index row) {
    return static_cast<Index>(std::ranges::upper_bound(chunks, row, {}, &Chunk::end) -
                              chunks.begin());
  };
  std::vector<Reach> reads(count);
  parallel_rows(count, csr.rows, threads, [&](Offset number) {
    const Reach columns = columns_of(number);
    reads[number] = {chunk_of(columns.first), chunk_of(columns.last)};
  });
  auto& reach = layout.reach = reads;
  for (Index reader = 0; reader < count; ++reader) {
    const auto [first, last] = reads[reader];
    reach[first].last = std::max(reach[first].last, reader);
    reach[last].first = std::min(reach[last].first, reader);
  }
  for (Index i = 1; i < count; ++i) reach[i].last = std::max(reach[i].last, reach[i - 1].last);
  for (Index i = count - 1; i > 0; --i)
    reach[i - 1].first = std::min(reach[i - 1].first, reach[i].first);
  for (Index i = 0; i < count; ++i)
    layout.mean_reach += static_cast<double>(chunks[reach[i].last].end - chunks[i].begin) / count;
}

// A stable counting sort, longest first. Hubs, and the rows left over by whole slices, stay plain.
void sort_by_length(const Csr& csr, Chunk& chunk, Array<Index>& order) {
  const auto bucket = [&](Index row) {
    return kLongestPlainRow + 1 - std::min<Offset>(csr.length(row), kLongestPlainRow + 1);
  };
  const std::vector<Index> rows(order.begin() + chunk.begin, order.begin() + chunk.end);
  std::array<Index, kLongestPlainRow + 2> starts{};
  for (Index row : rows) ++starts[bucket(row)];
  chunk.sliced = chunk.end - (chunk.end - chunk.begin - starts[0]) / kSliceRows * kSliceRows;
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), chunk.begin);
  for (Index row : rows) order[starts[bucket(row)]++] = row;
}

void lay_out_groups(const Csr& csr, Layout& layout) {
  auto& offsets = layout.offsets = {0};
  for (Chunk& chunk : layout.chunks) {
    chunk.first_group = static_cast<Index>(offsets.size() - 1);
    for (Offset row = chunk.begin, rows; row < chunk.end; row += rows) {
      rows = row < chunk.sliced ? 1 : kSliceRows;
      offsets.push_back(offsets.back() + rows * csr.length(layout.order[row]));
    }
  }
}

void mark_consecutive(const Csr& csr, Layout& layout, int threads) {
  layout.consecutive = Array<std::uint8_t>(layout.offsets.size() - 1);
  parallel_rows(std::ssize(layout.consecutive), csr.rows, threads, [&](Offset group) {
    const Index* columns = layout.indices.data() + layout.offsets[group];
    const Offset count = layout.offsets[group + 1] - layout.offsets[group];
    Offset i = 0;
    while (i < count && (i % kSliceRows == 0 || columns[i] - 1 == columns[i - 1])) ++i;
    layout.consecutive[group] = i == count;
  });
}

}  // namespace

Layout plain_layout(const Csr& csr, int threads) {
  Layout layout;
  cut_into_chunks(csr, layout);
  if (csr.rows != csr.columns) return layout;
  find_reach(csr, layout, threads, [&](Offset number) {
    const Chunk& chunk = layout.chunks[number];
    Reach columns{chunk.begin, chunk.begin};
    for (Offset row = chunk.begin; row < chunk.end; ++row) {
      if (csr.length(row) == 0) continue;
      columns.first = std::min(columns.first, csr.indices[csr.indptr[row]]);
      columns.last = std::max(columns.last, csr.indices[csr.indptr[row + 1] - 1]);
    }
    return columns;
  });
  return layout;
}

Layout planned_layout(const Csr& csr, int threads) {
  Layout layout;
  layout.order = local_order(csr);
  cut_into_chunks(csr, layout);
  parallel_rows(std::ssize(layout.chunks), csr.rows, threads,
                [&](Offset number) { sort_by_length(csr, layout.chunks[number], layout.order); });
  lay_out_groups(csr, layout);

  Array<Index> position(csr.columns);
  std::iota(position.begin() + csr.rows, position.end(), csr.rows);
  for (Index i = 0; i < csr.rows; ++i) position[layout.order[i]] = i;
  for (Index i = 0; i < std::ssize(layout.chunks) && csr.columns > csr.rows; ++i) {
    const auto rows = layout.order.begin();
    if (std::any_of(rows + layout.chunks[i].begin, rows + layout.chunks[i].end,
                    [&](Index row) { return csr.reads_ghosts(row); }))
      layout.boundary = i + 1;
  }
  auto& indices = layout.indices = Array<Index>(layout.offsets.back());
  for_each_slot(
      csr, layout, threads,
      [&](Offset slot, Offset, Offset entry) { indices[slot] = position[csr.indices[entry]]; },
      [&](Offset slot) { indices[slot] = csr.columns; });
  mark_consecutive(csr, layout, threads);

  find_reach(csr, layout, threads, [&](Offset number) {
    const Chunk& chunk = layout.chunks[number];
    const Offset* group = &layout.offsets[chunk.first_group];
    const Offset end = group[chunk.sliced - chunk.begin + (chunk.end - chunk.sliced) / kSliceRows];
    Reach columns{chunk.begin, chunk.begin};
    for (Offset slot = *group; slot < end; ++slot) {
      columns.first = std::min(columns.first, indices[slot]);
      columns.last = std::max(columns.last, indices[slot] >= csr.rows ? 0 : indices[slot]);
    }
    return columns;
  });
  return layout;
}

}  // namespace specgcn
