// Enumerated option values, by the names that the command line and Python use.
#pragma once

#include <string>
#include <vector>

#include "texelrt/session.h"

namespace texelrt {
#pragma GCC visibility push(default)

/// The names in enumerator order. `Choice` is ContextKind, GlApi, Limits, Packing or ImageFit.
template <class Choice>
std::vector<std::string> listChoiceNames();

/// Throws for an unknown `name`, suggesting the closest valid one.
template <class Choice>
[[gnu::visibility("default")]] Choice parseChoice(std::string_view name);  // The pragma misses its instantiations.

#pragma GCC visibility pop
}  // namespace texelrt
