#pragma once

#define xTaskCreate(function, name, stack, argument, priority, handle) (function(argument), pdPASS)
#define vTaskDelete(task)
