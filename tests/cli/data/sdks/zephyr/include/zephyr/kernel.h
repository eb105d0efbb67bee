#pragma once

#include <stdio.h>

#define __aligned(bytes) __attribute__((aligned(bytes)))
#define printk printf
