MCPU = gfx942
LIBCLC = $(shell dpkg -L libclc-22 | grep 'amdgcn-amd-amdhsa.bc$$')

%.ll: %.hip
	clang-22 -x hip --cuda-device-only --offload-arch=$(MCPU) -nogpulib -nogpuinc -O3 -S -emit-llvm $< -o $@

%.ll: %.cl
	clang-22 --target=amdgcn-amd-amdhsa -mcpu=$(MCPU) -nogpulib -Xclang -mlink-builtin-bitcode -Xclang $(LIBCLC) -O3 -S -emit-llvm $< -o $@

%.hsaco: %.ll
	wavesat compile $< --verify --emit obj -o $@

%.h: %.ll
	wavesat compile $< --verify --emit hip -o $@
