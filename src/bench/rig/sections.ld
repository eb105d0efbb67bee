/* The rig's own objects stand apart, so that all else is the model's: its code and the library's. */
INCLUDE memory.ld
ENTRY(rig_reset)
SECTIONS {
  .vectors : { KEEP(*(.vectors)) } > BOOT
  .rig : { rig_*.o(.text .text.* .rodata .rodata.* .srodata*) . = ALIGN(16); } > FLASH
  .text : { *(.text .text.*) *(.rodata .rodata.* .srodata*) . = ALIGN(4); } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH
  .data : ALIGN(4) { rig_data_start = .; *(.data .data.* .sdata*) . = ALIGN(4); rig_data_end = .; } > RAM AT > FLASH
  .rig_bss (NOLOAD) : { rig_*.o(.bss .bss.* .sbss*) . = ALIGN(4); } > RAM
  .bss (NOLOAD) : { *(.bss .bss.* .sbss* .tbss* COMMON) . = ALIGN(4); rig_bss_end = .; } > RAM
  rig_data_load = LOADADDR(.data);
  rig_model_flash = SIZEOF(.text) + SIZEOF(.ARM.exidx) + SIZEOF(.data);
  rig_model_statics = SIZEOF(.data) + SIZEOF(.bss);
  rig_stack_top = ORIGIN(RAM) + LENGTH(RAM);
  rig_stack_limit = rig_stack_top - 64K;
  ASSERT(rig_bss_end <= rig_stack_limit, "region `RAM' overflowed")
}
