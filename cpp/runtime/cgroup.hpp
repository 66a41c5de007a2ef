// The limits that Linux's control groups, of version 1 or 2, put on this process.
#pragma once

#include <string>

#include "runtime/array.hpp"

namespace specgcn {

struct CgroupLimits {
  Offset cores = INT32_MAX;
  Offset bytes = INT64_MAX;
};

// `root` is the folder that holds proc/ and sys/, without the last slash.
CgroupLimits cgroup_limits(const std::string& root = "");

}  // namespace specgcn
