#include "ops/tensor/threefry.h"

namespace texelrt::ops {

WordPair computeThreefry(const WordPair& counter, const WordPair& key) {
  constexpr size_t kRounds = 20;
  constexpr size_t kRoundsPerKeyInjection = 4;
  constexpr std::array kRotations = {13, 15, 26, 6, 17, 29, 16, 24};
  constexpr uint32_t kKeyParity = 0x1bd11bda;
  const std::array keySchedule = {key[0], key[1], key[0] ^ key[1] ^ kKeyParity};

  WordPair state = counter;
  const auto injectKey = [&](size_t injection) {
    state[0] = state[0] + keySchedule[injection % 3];
    state[1] = state[1] + (keySchedule[(injection + 1) % 3] + injection);
  };
  injectKey(0);
  for (size_t round = 1; round <= kRounds; ++round) {
    const int rotation = kRotations[(round - 1) % kRotations.size()];
    state[0] = state[0] + state[1];
    state[1] = ((state[1] << rotation) | (state[1] >> (32 - rotation))) ^ state[0];
    if (round % kRoundsPerKeyInjection == 0) injectKey(round / kRoundsPerKeyInjection);
  }
  return state;
}

}  // namespace texelrt::ops
