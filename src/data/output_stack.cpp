#include "data/npy.h"
#include "data/samples.h"

namespace firn::data {

OutputStack::OutputStack(const Graph& model, const Samples& samples) {
  const Stacking stacking = samples.stacking();
  for (const Port& output : model.outputs()) {
    Shape shape = output.value.shape();
    const auto is_batch = [&](size_t axis) {
      return stacking.kind == Stacking::Kind::batch_axis && axis < shape.size() && shape[axis] == 1;
    };
    int64_t runs = 1;
    if (stacking.axis == 1 && is_batch(1) && shape.size() > 2) {
      runs = shape[0];
      shape[1] = samples.count();
    } else if (is_batch(0)) {
      shape[0] = samples.count();
    } else if (stacking.kind != Stacking::Kind::none) {
      shape.insert(shape.begin(), samples.count());
    }
    outputs_.push_back({npy_header(output.value.dtype(), shape), std::vector<std::string>(runs)});
  }
}

void OutputStack::add(const std::vector<Tensor>& outputs) {
  for (size_t k = 0; k < outputs_.size(); ++k) {
    std::vector<std::string>& runs = outputs_[k].runs;
    const std::string_view bytes = outputs.at(k).bytes();
    for (size_t i = 0; i < runs.size(); ++i) {
      const size_t size = bytes.size() / runs.size();
      runs[i].append(bytes.substr(i * size, size));
    }
  }
}

std::vector<OutputFile> OutputStack::files(const Path& folder) const {
  std::vector<OutputFile> files;
  for (const Output& output : outputs_) {
    files.push_back({folder / fmt::format("output_{}.npy", files.size()), output.header});
    for (const std::string& run : output.runs) files.back().bytes += run;
  }
  return files;
}

}  // namespace firn::data
