#include "stress.h"

const char help[] = "Stresses ESSLA. It takes matessla's -device and -verbose, and\n"
                    "  -suites a,b          some of allocations, copies, repeats, walk\n"
                    "  -activity NAME       the one whose allocations fail\n"
                    "  -runs N              that must give the same bits\n"
                    "  -steps N, -seed N    of the walk\n";

const Suite suites[] = {
    {"allocations", TestAllocations}, {"copies", TestCopies}, {"repeats", TestRepeats}, {"walk", TestWalk}, {NULL, NULL}};
