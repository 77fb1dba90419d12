#include "base/fail.h"

namespace texelrt {

void throwError(ErrorKind kind, fmt::string_view format, fmt::format_args arguments) {
  throw Error(kind, fmt::vformat(format, arguments));
}

}  // namespace texelrt
