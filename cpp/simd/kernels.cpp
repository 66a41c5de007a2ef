// Compiled once per instruction set. SPECGCN_KERNELS names the table, its only external symbol.
#include "simd/kernels.hpp"

#include "simd/dense.hpp"
#include "simd/dense_product.hpp"
#include "simd/distances.hpp"
#include "simd/edges.hpp"
#include "simd/maxima.hpp"
#include "simd/norms.hpp"
#include "simd/panel_passes.hpp"
#include "simd/pointwise.hpp"
#include "simd/row_step.hpp"
#include "simd/substitution.hpp"

namespace specgcn {
namespace {

template <class T>
constexpr TypedKernels<T> kTyped{row_step<T>,
                                 move_rows<T>,
                                 combine<T>,
                                 dot<T>,
                                 all_finite<T>,
                                 dense_product<T>,
                                 map<T>,
                                 mark_nonzeros<T>,
                                 normalise<T>,
                                 norm_slopes<T>,
                                 centre_slopes<T>,
                                 column_moments<T>,
                                 head_product<T>,
                                 sampled_product<T>,
                                 neighbour_max<T>,
                                 tied_max_pullback<T>,
                                 attention_scores<T>,
                                 normalise_rows<T>,
                                 attention_pullback<T>,
                                 distances<T>,
                                 box_is_near<T>,
                                 squared_distance<T>};

}  // namespace

extern const Kernels SPECGCN_KERNELS{
    kTyped<float>,
    kTyped<double>,
    {blend, lane_sums, lane_peaks, flows, forward, backward, rotate}};

}  // namespace specgcn
