/* Lists of slots, and counting who is at work on them. */
#include "loader/queue.h"

#include <stdlib.h>

#include "base/thread.h"

void shl_queue_init(shl_queue *q) {
    *q = (shl_queue){.lock = PTHREAD_MUTEX_INITIALIZER, .references = 1};
    shl_condition_init(&q->work);
    shl_condition_init(&q->changed);
}

shl_status shl_queue_add_slots(shl_queue *q, shl_loader *loader, const shl_plan *plan,
                               shl_device *device, int count, shl_error *error) {
    if (!(q->slots = calloc((size_t)count, sizeof *q->slots)))
        return SHL_FAIL_MEMORY(error);
    q->slot_count = count;
    for (int i = 0; i < count; i++) {
        q->slots[i].loader = loader;
        shl_slots_push(&q->free, &q->slots[i]);
        SHL_TRY(shl_batch_data_init(&q->slots[i].data, plan, device, i, error));
    }
    return SHL_OK;
}

void shl_queue_free(shl_queue *q) {
    for (int i = 0; i < q->slot_count; i++) {
        shl_batch_data_free(&q->slots[i].data);
        free(q->slots[i].ids);
        shl_bytes_free(&q->slots[i].pieces);
    }
    free(q->slots);
    pthread_cond_destroy(&q->work);
    pthread_cond_destroy(&q->changed);
    pthread_mutex_destroy(&q->lock);
}

void shl_slots_push(shl_slot_list *list, shl_slot *slot) {
    slot->next = NULL;
    *(list->last ? &list->last->next : &list->first) = slot;
    list->last = slot;
}

void shl_slots_push_front(shl_slot_list *list, shl_slot *slot) {
    slot->next = list->first;
    list->first = slot;
    list->last = list->last ? list->last : slot;
}

shl_slot *shl_slots_pop(shl_slot_list *list) {
    shl_slot *slot = list->first;
    if (slot)
        list->first = slot->next;
    if (!list->first)
        list->last = NULL;
    return slot;
}

void shl_queue_enter(shl_queue *q) {
    pthread_mutex_lock(&q->lock);
    q->callers++;
}

void shl_queue_leave(shl_queue *q) {
    if (--q->callers == 0 && q->cancelled)
        pthread_cond_broadcast(&q->changed);
    pthread_mutex_unlock(&q->lock);
}

void shl_queue_begin_work(shl_queue *q) {
    q->busy++;
    pthread_mutex_unlock(&q->lock);
}

void shl_queue_end_work(shl_queue *q) {
    pthread_mutex_lock(&q->lock);
    if (--q->busy == 0 && q->halted)
        pthread_cond_broadcast(&q->changed);
}

void shl_queue_discard(shl_queue *q) {
    q->halted = true;
    while (q->busy > 0)
        pthread_cond_wait(&q->changed, &q->lock);
    for (shl_slot *slot; (slot = shl_slots_pop(&q->steps));) {
        slot->state = SHL_SLOT_FREE;
        shl_slots_push(&q->free, slot);
    }
}
