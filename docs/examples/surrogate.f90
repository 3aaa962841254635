! All ranks simulate diffusion and write it as shards. Then they learn one time step of it, as a
! stencil of 3 x 3. Run it as: mpirun -np 2 --bind-to none example_surrogate heat.shards
program surrogate
    use, intrinsic :: iso_c_binding
    use mpi_f08
    use shardline
    implicit none
    integer, parameter :: nx = 24, ny = 16
    type(shl_group) :: group
    character(4096) :: path
    integer :: rank

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call get_command_argument(1, path)
    call shl_open_group(group, MPI_COMM_WORLD)
    call simulate()
    call train()
    call shl_close(group)
    call MPI_Finalize()

contains

    function shifted(field, i, j)
        real(c_float), intent(in) :: field(nx, ny)
        integer, intent(in) :: i, j
        real(c_float) :: shifted(nx, ny)
        shifted = cshift(cshift(field, i, 1), j, 2)
    end function

    subroutine simulate()
        type(shl_writer) :: writer
        type(shl_writer_options) :: options
        real(c_float), target :: before(nx, ny), after(nx, ny)
        integer :: step, length
        call random_seed(size=length)
        call random_seed(put=[(rank + 7919*step, step=1, length)])
        options = shl_default_writer()
        options%overwrite = 1
        call shl_open_writer(writer, group, path, [shl_array_field('before', SHL_F32, [nx, ny]), &
                                                   shl_array_field('after', SHL_F32, [nx, ny])], options)
        after = 0
        do step = 1, 100
            call random_number(before)
            before = after/2 + (before - 0.5) ! it is stirred, and cools
            after = 0.4*before + 0.2*(shifted(before, -1, 0) + shifted(before, 1, 0)) &
                    + 0.1*(shifted(before, 0, -1) + shifted(before, 0, 1))
            call shl_append(writer, [shl_value(c_loc(before), c_sizeof(before)), &
                                     shl_value(c_loc(after), c_sizeof(after))])
        end do
        call shl_commit(writer)
        call shl_close(writer)
    end subroutine

    subroutine train()
        type(shl_dataset) :: dataset
        type(shl_loader) :: loader
        type(shl_batch), pointer :: batch
        real(c_float), pointer, contiguous :: before(:, :, :), after(:, :, :)
        real(c_float) :: stencil(-1:1, -1:1), gradient(-1:1, -1:1), miss(nx, ny), loss
        integer :: epoch, row, i, j
        call shl_open_dataset(dataset, group, path)
        call shl_open_loader(loader, group, dataset, shl_sampler_options(global_batch=16))
        stencil = 0
        do epoch = 1, 5
            loss = 0
            do while (shl_next(loader, batch))
                call shl_get(batch, 'before', before)
                call shl_get(batch, 'after', after)
                gradient = 0
                do row = 1, int(batch%count)
                    miss = -after(:, :, row)
                    do j = -1, 1
                        do i = -1, 1
                            miss = miss + stencil(i, j)*shifted(before(:, :, row), i, j)
                        end do
                    end do
                    gradient = gradient + reshape([((sum(miss*shifted(before(:, :, row), i, j)), &
                                                     i=-1, 1), j=-1, 1)], [3, 3])/(nx*ny)
                    loss = loss + sum(miss**2)/(nx*ny)
                end do
                call MPI_Allreduce(MPI_IN_PLACE, gradient, 9, MPI_REAL, MPI_SUM, MPI_COMM_WORLD)
                stencil = stencil - 5*gradient/real(batch%global_count)
                call shl_release(batch)
            end do
            call shl_end_epoch(loader)
            call MPI_Allreduce(MPI_IN_PLACE, loss, 1, MPI_REAL, MPI_SUM, MPI_COMM_WORLD)
            if (rank == 0) print '(a, i0, a, es9.2)', 'epoch ', epoch, ': loss', &
                loss/real(shl_samples(dataset))
        end do
        if (rank == 0) print '(3f8.4)', stencil
        call shl_close(loader)
        call shl_close(dataset)
    end subroutine
end program
