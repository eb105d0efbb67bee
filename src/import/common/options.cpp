#include "import/common/options.h"

#include <algorithm>

#include "support/text.h"

namespace firn {
namespace {

/// `name` and `name:0` are the same tensor.
std::string_view without_port_zero(std::string_view name) {
  return name.ends_with(":0") ? name.substr(0, name.size() - 2) : name;
}

template <typename T>
const T* find_option(const std::map<std::string, T>& options, std::string_view name) {
  for (const auto& [key, value] : options) {
    if (without_port_zero(key) == without_port_zero(name)) return &value;
  }
  return nullptr;
}

std::string declared_text(const Shape& shape) {
  std::vector<std::string> sizes;
  for (const int64_t size : shape) sizes.push_back(size < 0 ? "?" : std::to_string(size));
  return shape.empty() ? "scalar" : join(sizes, "x");
}

bool fits_declaration(const Shape& shape, const Shape& declared) {
  return std::ranges::equal(shape, declared, [](int64_t size, int64_t wanted) { return wanted < 0 || size == wanted; });
}

Tensor setting_as(const Tensor& given, DType dtype, const std::string& name) {
  if (given.dtype() == dtype) return given;
  if (dtype == DType::f32) return Tensor::from_floats(given.shape(), given.to_floats());
  Tensor result = Tensor::from_ints({dtype, given.shape()}, given.to_ints());
  if (result.to_floats() != given.to_floats()) {
    throw error("bad-option", "--set gives \"{}\" a value that is not {}", name, to_string(dtype))
        .help("give a value of the input's type");
  }
  return result;
}

}  // namespace

Shape InputBinder::shape(const std::string& name, const std::optional<Shape>& declared) {
  names_.push_back(name);
  if (const Shape* given = given_shape(options_, name)) {
    if (!declared || fits_declaration(*given, *declared)) return *given;
    const std::optional<int64_t> batch = changed_batch_axis(*given, *declared);
    if (!batch || !options_.keeps_fixed_batch) {
      throw shape_conflict(name, *given, *declared)
          .help(batch ? "`firn freeze` keeps a fixed batch; `firn convert` and `firn compile` can change it"
                      : "keep the rank and the sizes that the model fixes; only a batch of several samples can change");
    }
    Shape kept = *given;
    kept[*batch] = (*declared)[*batch];
    return kept;
  }
  Shape shape = declared.value_or(Shape{});
  if (!shape.empty() && shape[0] < 0) shape[0] = 1;
  if (!declared || std::ranges::any_of(shape, [](int64_t size) { return size < 0; })) {
    throw error("open-shape", "the input \"{}\" has no fixed shape ({})", name,
                declared ? declared_text(*declared) : "none is declared")
        .help(fmt::format("fix it with --shape {}={}", name, declared ? declared_text(shape) : "1x28x28x1"));
  }
  return shape;
}

std::optional<Tensor> InputBinder::setting(const std::string& name, DType dtype, const std::optional<Shape>& declared) {
  names_.push_back(name);
  const Tensor* given = find_option(options_.settings, name);
  if (given == nullptr) return std::nullopt;
  Tensor value = setting_as(*given, dtype, name);
  if (!declared || fits_declaration(value.shape(), *declared)) return value;
  if (value.count() != 1) {
    throw error("bad-option", "--set gives \"{}\" the shape {}, but the model declares {}", name,
                to_string(value.shape()), declared_text(*declared))
        .help("give an array of that shape, or one number");
  }
  Tensor repeated(Type{dtype, shape(name, declared)});
  char* out = repeated.mutable_bytes().data();
  for (int64_t i = 0; i < repeated.count(); ++i) out = std::ranges::copy(value.bytes(), out).out;
  return repeated;
}

void InputBinder::report_unmatched(Diagnostics& diagnostics) const {
  const auto check = [&](std::string_view option, const std::string& name) {
    const auto same = [&](const std::string& known) { return without_port_zero(known) == without_port_zero(name); };
    if (std::ranges::none_of(names_, same)) diagnostics.add(unknown_name(option, name, names_));
  };
  for (const auto& [name, shape] : options_.shapes) check("--shape", name);
  for (const auto& [name, value] : options_.settings) check("--set", name);
}

const Shape* given_shape(const ImportOptions& options, const std::string& name) {
  return find_option(options.shapes, name);
}

std::optional<int64_t> changed_batch_axis(const Shape& given, const Shape& declared) {
  if (given.size() != declared.size()) return std::nullopt;
  for (int64_t axis = 0; axis < std::min<int64_t>(std::ssize(given), 2); ++axis) {
    if (declared[axis] < 2 || given[axis] < 1 || given[axis] == declared[axis]) continue;
    Shape changed = declared;
    changed[axis] = given[axis];
    if (fits_declaration(given, changed)) return axis;
  }
  return std::nullopt;
}

Diagnostic shape_conflict(const std::string& name, const Shape& given, const Shape& declared) {
  return error("bad-option", "--shape gives \"{}\" the shape {}, but the model declares {}", name, to_string(given),
               declared_text(declared));
}

Diagnostic unknown_name(std::string_view option, const std::string& name, const std::vector<std::string>& known) {
  constexpr size_t kMostListed = 12;
  Diagnostic problem = error("unknown-name", "{} names \"{}\", which the model does not have there", option, name);
  if (const std::vector<std::string> near = near_matches(name, known); !near.empty()) {
    return problem.help(fmt::format("did you mean {}?", join(near, " or ")));
  }
  std::vector<std::string> listed = known;
  std::ranges::sort(listed);
  listed.erase(std::unique(listed.begin(), listed.end()), listed.end());
  if (listed.empty() || listed.size() > kMostListed) return problem.help("`firn inspect` lists the model's names");
  return problem.help(fmt::format("choose from: {}", join(listed)));
}

}  // namespace firn
