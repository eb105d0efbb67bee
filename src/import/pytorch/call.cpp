#include "import/pytorch/call.h"

#include <algorithm>

namespace firn::pytorch {
namespace {

Diagnostic bad_argument(std::string_view name, std::string_view expected) {
  return damaged_program(fmt::format("the argument \"{}\" is not {}", name.empty() ? "self" : name, expected));
}

int64_t within_32_bits(double number) { return std::clamp<int64_t>(saturate_to_int64(number), -INT32_MAX, INT32_MAX); }

/// The type is in the results' facts, and the others cannot change a value.
bool concerns_storage_only(std::string_view name) {
  constexpr std::string_view kNames[] = {"dtype", "device", "layout", "pin_memory", "memory_format", "non_blocking"};
  return std::ranges::count(kNames, name) > 0;
}

}  // namespace

const Argument& Call::operator[](std::string_view name) {
  static const Argument kNone;
  const std::vector<Argument>& all = operation.arguments;
  const auto found = name.empty() ? all.begin() : std::ranges::find(all, name, &Argument::parameter);
  if (found == all.end()) return kNone;
  read_.insert(&*found);
  return *found;
}

void Call::ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) (*this)[name];
}

Parts Call::parts(std::string_view name) {
  if (!(*this)[name].is_tensor()) throw bad_argument(name, "a tensor");
  return lookup_((*this)[name]);
}

Value Call::tensor(std::string_view name) {
  const Argument& argument = (*this)[name];
  if (argument.is_tensor()) return lookup_(argument).value;
  return as_dtype(argument, name,
                  argument.kind == Argument::Kind::flag      ? DType::boolean
                  : argument.kind == Argument::Kind::integer ? DType::i64
                                                             : DType::f32);
}

Value Call::as_dtype(const Argument& argument, std::string_view name, DType dtype) {
  if (argument.is_tensor()) return ops::cast(b, lookup_(argument).value, dtype);
  const double value = constant_number(argument, name);
  if (dtype == DType::f32) return ops::filled(b, {}, value);
  return ops::int_constant(b, {}, {dtype == DType::boolean ? int64_t{value != 0} : saturate_to_int64(value)}, dtype);
}

Values Call::tensors(std::string_view name) {
  Values values;
  for (const Argument& item : (*this)[name].items) {
    if (!item.is_tensor() && !item.is_none()) throw bad_argument(name, "a list of tensors");
    values.push_back(item.is_none() ? Value() : lookup_(item).value);
  }
  if (std::ranges::none_of(values, &Value::operator bool)) throw bad_argument(name, "a list of tensors");
  return values;
}

double Call::constant_number(const Argument& argument, std::string_view name) {
  const auto kind = argument.kind;
  if (kind == Argument::Kind::flag || kind == Argument::Kind::integer || kind == Argument::Kind::real) {
    return argument.number;
  }
  if (kind == Argument::Kind::other) throw unsupported(fmt::format("this kind of \"{}\"", argument.parameter));
  if (!argument.is_tensor()) throw bad_argument(name, "a number");
  const Tensor& known = ops::require_constant(lookup_(argument).value, fmt::format("the argument \"{}\"", name));
  if (known.count() != 1) throw unsupported(fmt::format("a tensor as \"{}\"", name));
  return known.type().is_float() ? double{known.to_floats()[0]} : static_cast<double>(known.to_ints()[0]);
}

double Call::number(std::string_view name, std::optional<double> fallback) {
  return fallback && !has(name) ? *fallback : constant_number((*this)[name], name);
}

int64_t Call::integer(std::string_view name, std::optional<double> fallback) {
  return within_32_bits(number(name, fallback));
}

std::string Call::text(std::string_view name, std::string_view fallback) {
  if (!has(name)) return std::string(fallback);
  if ((*this)[name].kind != Argument::Kind::text) throw bad_argument(name, "a text");
  return (*this)[name].text;
}

std::vector<double> Call::numbers(std::string_view name) {
  const Argument& argument = (*this)[name];
  std::vector<double> all;
  if (!argument.is_none() && argument.kind != Argument::Kind::list) all.push_back(constant_number(argument, name));
  for (const Argument& item : argument.items) all.push_back(constant_number(item, name));
  return all;
}

Shape Call::integers(std::string_view name) {
  Shape all;
  for (const double each : numbers(name)) all.push_back(within_32_bits(each));
  return all;
}

Shape Call::integers(std::string_view name, int64_t count, int64_t fallback) {
  Shape all = integers(name);
  if (all.size() <= 1) all.assign(count, all.empty() ? fallback : int64_t{all.front()});
  if (std::ssize(all) != count) throw bad_argument(name, fmt::format("{} integers", count));
  return all;
}

DType Call::result_dtype() const {
  if (operation.results.empty()) throw damaged_program("the operation has no result");
  return dtype_of(program_.facts(operation.results.front()).type);
}

int64_t Call::spatial_rank() const { return operation.name.at(operation.name.find_first_of("123")) - '0'; }

Diagnostic Call::unsupported(std::string_view what) const {
  return error("unsupported", "{} is not supported in {}", what, operation.origin.kind)
      .help(std::string(kOperatorAdvice));
}

void Call::warn_of_training() {
  if (std::ranges::count(diagnostics.all(), "training-mode", &Diagnostic::code) > 0) return;
  diagnostics.add(warning("training-mode", "the model was exported in training mode; firn leaves its randomness out")
                      .at(operation.origin)
                      .help("call model.eval() before torch.export.export"));
}

void Call::check_all_read() const {
  for (const Argument& argument : operation.arguments) {
    if (read_.contains(&argument) || argument.is_none() || concerns_storage_only(argument.parameter)) continue;
    throw unsupported(fmt::format("the argument \"{}\"", argument.parameter));
  }
}

}  // namespace firn::pytorch
