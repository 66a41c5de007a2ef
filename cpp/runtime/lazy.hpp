// A value that is computed on first use and shared between threads.
#pragma once

#include <atomic>
#include <memory>

namespace specgcn {

// There is no lock, so a fork can never inherit a held one. Threads that race each compute the
// value, and all go on with the first that was published.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  bool ready() const { return value_.load(std::memory_order_acquire) != nullptr; }

  template <class Make>
  const T& get(Make make) const {
    const T* published = value_.load(std::memory_order_acquire);
    if (published) return *published;
    auto fresh = std::make_unique<const T>(make());
    return value_.compare_exchange_strong(published, fresh.get()) ? *fresh.release() : *published;
  }

 private:
  mutable std::atomic<const T*> value_{nullptr};
};

}  // namespace specgcn
