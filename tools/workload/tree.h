// SPDX-License-Identifier: Apache-2.0
/* Files that are numbered from 0 and kept in folders of 100. */
#pragma once

#include "pool.h"

struct path tree_path(unsigned file);
/* Makes the file's folder if the file is the first in it. Fails as mkdir() does. */
int tree_prepare(unsigned file);
