// A static session or device may be destroyed after the drivers have shut down, when any call into them crashes.
#pragma once

#include <forward_list>
#include <utility>

#include "texelrt/device.h"

namespace texelrt::device {

/// Call after opening a driver, so that this exit handler runs before those that the driver registered.
void watchForProcessExit(Backend backend);

/// Whether the objects of a `backend` device must be leaked instead of destroyed: at exit, and in the child of a fork.
bool mustAbandonObjects(Backend backend);

template <class Owner>
void abandon(Owner owner) {
  static std::forward_list<Owner>& abandoned = *new std::forward_list<Owner>;
  abandoned.push_front(std::move(owner));
}

}  // namespace texelrt::device
