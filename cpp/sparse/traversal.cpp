#include "sparse/traversal.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <stdexcept>

namespace specgcn {
namespace {

// A chunk of long rows ends early, at about this many entries, so that threads can share them.
constexpr Offset kChunkEntries = 16384;

void cut_into_chunks(const Csr& csr, Traversal& traversal) {
  traversal.cost = {0};
  for (Index begin = 0, end = 0; begin < csr.rows; begin = end) {
    Offset entries = 0;
    while (end < csr.rows && end - begin < kMostChunkRows &&
           (entries < kChunkEntries || (end - begin) % kSliceRows != 0))
      entries += csr.length(traversal.source_row(end++));
    traversal.chunks.push_back({begin, end, end, begin});
    traversal.cost.push_back(traversal.cost.back() + entries + kRowCost * (end - begin));
  }
}

// columns_of(chunk) gives the least and the greatest column that a chunk reads, or its own rows.
template <class Columns>
void find_reach(const Csr& csr, Traversal& traversal, int threads, Columns columns_of) {
  const auto& chunks = traversal.chunks;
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
  auto& reach = traversal.reach = reads;
  for (Index reader = 0; reader < count; ++reader) {
    const auto [first, last] = reads[reader];
    reach[first].last = std::max(reach[first].last, reader);
    reach[last].first = std::min(reach[last].first, reader);
  }
  for (Index i = 1; i < count; ++i) reach[i].last = std::max(reach[i].last, reach[i - 1].last);
  for (Index i = count - 1; i > 0; --i)
    reach[i - 1].first = std::min(reach[i - 1].first, reach[i].first);
  for (Index i = 0; i < count; ++i)
    traversal.mean_reach +=
        static_cast<double>(chunks[reach[i].last].end - chunks[i].begin) / count;
}

// A stable counting sort, longest first. Hubs, and the rows left over by whole slices, stay plain.
// Without padding, a slice's rows must be of one length, so each length leaves some over.
void sort_by_length(const Csr& csr, Chunk& chunk, Array<Index>& order, bool padded) {
  const auto bucket = [&](Index row) {
    return kLongestPlainRow + 1 - std::min<Offset>(csr.length(row), kLongestPlainRow + 1);
  };
  const std::vector<Index> rows(order.begin() + chunk.begin, order.begin() + chunk.end);
  std::array<Index, kLongestPlainRow + 2> starts{}, spare{}, plain{};
  for (Index row : rows) ++starts[bucket(row)];
  for (std::size_t i = 0; i < starts.size(); ++i)
    starts[i] -= spare[i] = i == 0 ? starts[i] : padded ? 0 : starts[i] % kSliceRows;
  std::exclusive_scan(spare.begin(), spare.end(), plain.begin(), chunk.begin);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), plain.back() + spare.back());
  chunk.sliced = chunk.end - (chunk.end - starts[0]) / kSliceRows * kSliceRows;
  for (Index row : rows) {
    const Offset i = bucket(row);
    order[spare[i]-- > 0 ? plain[i]++ : starts[i]++] = row;
  }
}

void lay_out_groups(const Csr& csr, Traversal& traversal) {
  auto& offsets = traversal.offsets = {0};
  for (Chunk& chunk : traversal.chunks) {
    chunk.first_group = static_cast<Index>(offsets.size() - 1);
    for (Offset row = chunk.begin, rows; row < chunk.end; row += rows) {
      rows = row < chunk.sliced ? 1 : kSliceRows;
      offsets.push_back(offsets.back() + rows * csr.length(traversal.order[row]));
    }
  }
}

void mark_consecutive(const Csr& csr, Traversal& traversal, int threads) {
  traversal.consecutive = Array<std::uint8_t>(traversal.offsets.size() - 1);
  traversal.firsts = Array<Index>(traversal.indices.size() / kSliceRows + 1);
  parallel_rows(std::ssize(traversal.consecutive), csr.rows, threads, [&](Offset group) {
    const Index* columns = traversal.indices.data() + traversal.offsets[group];
    const Offset count = traversal.offsets[group + 1] - traversal.offsets[group];
    Offset i = 0;
    while (i < count && (i % kSliceRows == 0 || columns[i] - 1 == columns[i - 1])) ++i;
    traversal.consecutive[group] = i == count && count % kSliceRows == 0;
    for (i = 0; traversal.consecutive[group] && i < count; i += kSliceRows)
      traversal.firsts[(traversal.offsets[group] + i) / kSliceRows] = columns[i];
  });
}

}  // namespace

Traversal plain_traversal(const Csr& csr, int threads) {
  Traversal traversal;
  cut_into_chunks(csr, traversal);
  if (csr.rows != csr.columns) return traversal;
  find_reach(csr, traversal, threads, [&](Offset number) {
    const Chunk& chunk = traversal.chunks[number];
    Reach columns{chunk.begin, chunk.begin};
    for (Offset row = chunk.begin; row < chunk.end; ++row) {
      if (csr.length(row) == 0) continue;
      columns.first = std::min(columns.first, csr.indices[csr.indptr[row]]);
      columns.last = std::max(columns.last, csr.indices[csr.indptr[row + 1] - 1]);
    }
    return columns;
  });
  return traversal;
}

Traversal planned_traversal(const Csr& csr, Layout layout, Array<Index> order, int threads) {
  if (layout != Layout::kSorted && csr.rows > csr.columns)
    throw std::invalid_argument("a tall matrix cannot be reordered");
  Traversal traversal;
  traversal.layout = layout;
  traversal.order = std::move(order);
  const bool renumbers = traversal.renumbers();
  cut_into_chunks(csr, traversal);
  parallel_rows(std::ssize(traversal.chunks), csr.rows, threads, [&](Offset number) {
    sort_by_length(csr, traversal.chunks[number], traversal.order, renumbers);
  });
  lay_out_groups(csr, traversal);

  Array<Index> position(layout == Layout::kSorted ? 0 : csr.columns);
  if (!position.empty()) {
    std::iota(position.begin() + csr.rows, position.end(), csr.rows);
    for (Index i = 0; i < csr.rows; ++i) position[traversal.order[i]] = i;
  }
  for (Index i = 0; renumbers && i < std::ssize(traversal.chunks) && csr.columns > csr.rows; ++i) {
    const auto rows = traversal.order.begin();
    if (std::any_of(rows + traversal.chunks[i].begin, rows + traversal.chunks[i].end,
                    [&](Index row) { return csr.reads_ghosts(row); }))
      traversal.boundary = i + 1;
  }
  auto& indices = traversal.indices = Array<Index>(traversal.offsets.back());
  for_each_place(
      csr, traversal, threads,
      [&](Offset place, Offset, Offset entry) {
        indices[place] = renumbers ? position[csr.indices[entry]] : csr.indices[entry];
      },
      [&](Offset place) { indices[place] = csr.columns; });
  mark_consecutive(csr, traversal, threads);
  if (!renumbers && csr.rows != csr.columns) return traversal;

  find_reach(csr, traversal, threads, [&](Offset number) {
    const Chunk& chunk = traversal.chunks[number];
    const Offset* group = &traversal.offsets[chunk.first_group];
    const Offset end = group[chunk.sliced - chunk.begin + (chunk.end - chunk.sliced) / kSliceRows];
    Reach columns{chunk.begin, chunk.begin};
    for (Offset place = *group; place < end; ++place) {
      const Index row = layout == Layout::kLocal ? position[indices[place]] : indices[place];
      columns.first = std::min(columns.first, row);
      columns.last = std::max(columns.last, row >= csr.rows ? 0 : row);
    }
    return columns;
  });
  return traversal;
}

}  // namespace specgcn
