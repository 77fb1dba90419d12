#include "texelrt/choices.h"

#include "base/fail.h"
#include "base/suggest.h"

namespace texelrt {

template <>
std::vector<std::string> listChoiceNames<ContextKind>() {
  return {"auto", "egl", "angle", "glfw"};
}
template <>
std::vector<std::string> listChoiceNames<GlApi>() {
  return {"auto", "es", "desktop"};
}
template <>
std::vector<std::string> listChoiceNames<Limits>() {
  return {"native", "es3-min"};
}
template <>
std::vector<std::string> listChoiceNames<Packing>() {
  return {"auto", "2x2", "1x4"};
}
template <>
std::vector<std::string> listChoiceNames<ImageFit>() {
  return {"stretch", "crop", "letterbox"};
}

template <class Choice>
Choice parseChoice(std::string_view name) {
  const std::vector<std::string> names = listChoiceNames<Choice>();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) failInvalid("unknown option value '{}'; {}", name, suggestName(name, names));
  return static_cast<Choice>(found - names.begin());
}

template ContextKind parseChoice(std::string_view);
template GlApi parseChoice(std::string_view);
template Limits parseChoice(std::string_view);
template Packing parseChoice(std::string_view);
template ImageFit parseChoice(std::string_view);

}  // namespace texelrt
