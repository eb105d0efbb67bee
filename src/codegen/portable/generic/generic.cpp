#include "codegen/portable/generic/generic.h"

#include "codegen/portable/fft/spectrogram.h"
#include "codegen/portable/generic/rows.h"
#include "codegen/portable/portable.h"
#include "codegen/portable/ring/ring.h"

namespace firn::codegen {

const Family& generic_family() {
  static const Family family{
      .generators = {generic_products},
      .selectors = {select_rows,         select_top_k,   select_svdf_memory,  select_zip,
                    select_strided_copy, select_concat,  select_pad,          select_gather,
                    select_tflm_signal,  select_resize,  select_reduce,       select_arg_reduce,
                    select_cumsum,       select_softmax, select_l2_normalize, select_generic_transposed,
                    select_pool,         select_matmul,  select_ring,         select_spectrogram}};
  return family;
}

}  // namespace firn::codegen
