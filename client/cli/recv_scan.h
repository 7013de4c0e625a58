/* The part of `rimlight recv` that records one point of a scan to an HDF5 file. */
#pragma once

#include "client/common/command.h"

enum exit_status recv_scan(const struct arguments *arguments, struct error *error);
