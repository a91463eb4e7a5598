// Stands where the language model goes. It is only an echo: it answers each prompt with the
// prompt's own ids, and then with the stop id. A real model would add the prompt to its cache, and
// generate until it gives a stop id.
`timescale 1ns / 1ps

module echo_model #(
    parameter [31:0] STOP_ID = 0
) (
    input  wire        clk,
    input  wire        resetn,
    // From the encoder's m_axis.
    input  wire [31:0] prompt_id,
    input  wire        prompt_keep,
    input  wire        prompt_last,
    input  wire        prompt_valid,
    output wire        prompt_ready,
    // To the decoder's s_axis.
    output wire [31:0] answer_id,
    output wire        answer_keep,
    output wire        answer_last,
    output wire        answer_valid,
    input  wire        answer_ready
);
    reg stopping;

    // The template writes the stop id after each message. An echo of that would end the answer.
    assign answer_keep = stopping || prompt_keep && prompt_id != STOP_ID;
    assign answer_id = stopping ? STOP_ID : prompt_id;
    assign answer_last = stopping;
    assign answer_valid = stopping || prompt_valid;
    assign prompt_ready = answer_ready && !stopping;

    always @(posedge clk)
        if (!resetn) stopping <= 1'b0;
        else if (answer_valid && answer_ready) stopping <= !stopping && prompt_last;
endmodule
