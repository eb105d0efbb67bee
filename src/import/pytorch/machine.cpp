#include "import/pytorch/machine.h"

#include <algorithm>

#include "import/pytorch/operators/overwrite.h"

namespace firn::pytorch {

void Machine::give(const std::string& name, Value value) { define(name, {.parts = {value}}); }

void Machine::define(const std::string& name, Slot slot) {
  if (slot.view == nullptr) slot.owner = slots_.size();
  if (names_.emplace(name, slots_.size()).second) slots_.push_back(slot);
}

size_t Machine::slot_of(const std::string& name) const {
  if (names_.contains(name)) return names_.at(name);
  if (failed_.contains(name)) throw AlreadyReported();
  if (!missing_.contains(name)) throw damaged_program(fmt::format("nothing computes the tensor \"{}\"", name));
  const Operation& source = *missing_.at(name);
  throw error("unsupported", "result {} of {} is not supported",
              std::ranges::find(source.results, name) - source.results.begin(), source.origin.kind)
      .at(source.origin)
      .help(std::string(kOperatorAdvice));
}

Parts Machine::read(const std::string& name) { return read(slot_of(name)); }

Parts Machine::read(size_t index) {
  Slot& slot = slots_[index];
  if (slot.version != slots_[slot.owner].version) {
    slot.parts = convert(*slot.view, read(slot.base)).at(slot.result);
    slot.version = slots_[slot.owner].version;
  }
  return slot.parts;
}

void Machine::write(size_t index, Parts parts) {
  Slot& slot = slots_[index];
  if (slot.view == nullptr) {
    ++slot.version;
  } else {
    const Parts base = read(slot.base);
    if (find_operator(*slot.view)->complex == Complexes::whole) {
      throw error("unsupported", "a part or the conjugate of a complex tensor is changed in place")
          .help("call clone() on it first");
    }
    // The view of the base's positions says where its own elements lie.
    const Value all = element_numbers(b_, base.value.shape());
    const Value places = call(*slot.view, {all}, false).at(slot.result);
    const auto changed = [&](Value whole, Value part) { return whole ? overwrite(b_, whole, places, part) : whole; };
    write(slot.base, {changed(base.value, parts.value), changed(base.imaginary, parts.imaginary)});
    slot.version = slots_[slot.owner].version;
  }
  slot.parts = parts;
}

Values Machine::call(const Operation& operation, Parts subject, bool takes_complex) {
  const auto lookup = [&](const Argument& argument) {
    const bool is_replaced = subject.value && &argument == operation.arguments.data();
    const Parts parts = is_replaced ? subject : read(argument.text);
    if (parts.imaginary && !takes_complex) {
      throw error("unsupported", "complex numbers are not supported in {}", operation.origin.kind)
          .help("take them apart first, with abs(), .real and .imag, or torch.view_as_real()");
    }
    return parts;
  };
  Call arguments(b_, program_, operation, lookup, diagnostics_);
  Values results = find_operator(operation)->convert(arguments);
  arguments.check_all_read();
  return results;
}

std::vector<Parts> Machine::convert(const Operation& operation, Parts subject) {
  const OperatorKind& kind = *find_operator(operation);
  if (!subject.value && !operation.subject().empty()) subject = read(operation.subject());
  const bool by_parts = subject.imaginary && kind.complex == Complexes::by_parts;
  const bool takes_complex = kind.complex == Complexes::whole;
  const Values values = call(operation, by_parts ? Parts{subject.value} : subject, takes_complex);
  const Values imaginary = by_parts ? call(operation, {subject.imaginary}, false) : Values(values.size());
  std::vector<Parts> results;
  for (size_t i = 0; i < values.size() && i < operation.results.size(); ++i) {
    const std::string& name = operation.results[i];
    const bool is_pair = takes_complex && values.size() == 2 && operation.results.size() == 1;
    const Parts parts{values[i], is_pair ? values[1] : imaginary.at(i)};
    results.push_back(name.empty() || !parts.value ? Parts{} : as_recorded(parts, name));
  }
  return results;
}

/// Converters leave promotion to this, and a mistake in a shape cannot go unnoticed.
Parts Machine::as_recorded(Parts parts, const std::string& name) const {
  const TensorFacts& facts = program_.facts(name);
  const auto fits = [](int64_t size, int64_t recorded) { return recorded < 0 || size == recorded; };
  if (!std::ranges::equal(parts.value.shape(), facts.shape, fits)) {
    throw error("bad-shape", "the result has the shape {}, but the program records {}", to_string(parts.value.shape()),
                to_string(facts.shape))
        .help("if you gave --shape, use a shape that the model was exported for");
  }
  if (facts.is_complex() && !parts.imaginary) {
    throw error("unsupported", "a complex result is not supported here").help(std::string(kOperatorAdvice));
  }
  if (parts.value.dtype() != dtype_of(facts.type)) parts.value = ops::cast(b_, parts.value, dtype_of(facts.type));
  return {parts.value, facts.is_complex() ? parts.imaginary : Value()};
}

Sharing Machine::sharing_of(const Operation& operation) const {
  const Sharing sharing = find_operator(operation)->sharing;
  if (operation.copies || operation.subject().empty() || operation.results.empty()) return Sharing::none;
  if (sharing != Sharing::view_if_possible && sharing != Sharing::same_if_possible) return sharing;
  // The file does not say whether PyTorch made a copy, but a copy would be contiguous or of another type.
  const TensorFacts& before = program_.facts(operation.subject());
  const TensorFacts& after = program_.facts(operation.results.front());
  const bool is_forced = std::ranges::any_of(operation.arguments, [](const Argument& argument) {
    return argument.parameter == "copy" && argument.number != 0;
  });
  if (is_forced || before.type != after.type || before.is_contiguous != after.is_contiguous) return Sharing::none;
  return sharing == Sharing::view_if_possible ? Sharing::view : Sharing::same;
}

void Machine::keep_results(const Operation& operation, const std::vector<Parts>& results) {
  constexpr int64_t kDeepestView = 1000;
  const Sharing sharing = sharing_of(operation);
  for (size_t i = 0; i < operation.results.size(); ++i) {
    const std::string& name = operation.results[i];
    if (i >= results.size() || !results[i].value) {
      missing_[name] = &operation;
    } else if (sharing == Sharing::view) {
      const size_t base = slot_of(operation.subject());
      const Slot& viewed = slots_[base];
      if (viewed.depth >= kDeepestView) throw error("limit", "views are nested too deeply").help("call clone() on one");
      define(name, {results[i], viewed.owner, slots_[viewed.owner].version, &operation, i, base, viewed.depth + 1});
    } else if (i == 0 && (sharing == Sharing::same || operation.in_place)) {
      const size_t subject = slot_of(operation.subject());
      if (sharing != Sharing::same) write(subject, results[i]);
      names_.emplace(name, subject);
    } else {
      define(name, {.parts = results[i]});
    }
  }
}

void Machine::run(const Operation& operation) {
  b_.set_origin(operation.origin);
  try {
    if (find_operator(operation) == nullptr) {
      if (!refused_.insert(operation.origin.kind).second) throw AlreadyReported();
      throw error("unsupported", "the operator {} is not supported", operation.origin.kind)
          .help(std::string(kOperatorAdvice));
    }
    keep_results(operation, convert(operation));
  } catch (Diagnostic& problem) {
    diagnostics_.add(problem.at(operation.origin));
    failed_.insert(operation.results.begin(), operation.results.end());
  } catch (const AlreadyReported&) {
    failed_.insert(operation.results.begin(), operation.results.end());
  }
}

}  // namespace firn::pytorch
