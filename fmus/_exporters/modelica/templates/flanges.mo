{# What package.mo adds for a network with flanges. modelica_flanges.c explains the coupling. #}
{% macro support() %}
    parameter Boolean useSupport = false "Shows a connector that takes the torque on the housing"
      annotation(Evaluate = true, choices(checkBox = true));
    Interfaces.Flange support(tau = -port[${port_count}]) if useSupport
      "The housing; its motion does not act on the network"
      annotation(Placement(transformation(extent = ${icon.support_extent})));
{%- endmacro %}

{% macro declarations() %}
    parameter Real atStart[${2 * n + port_count}](each fixed = false) "Angles, speeds and port";
    Real speeds[${n}](each unit = "rad/s") "Of the flanges";
    Real impulses[${n}](each unit = "N.m.s", each start = 0, each fixed = true)
      "On the flanges, since the last sample";
    discrete Real published[${port_count}]
      "Accelerations, rows of the inverse inertia, and the torque on the housing";
    Real port[${port_count}] "The same, one event iteration later";
{%- endmacro %}

{% macro initial_equations() %}
    atStart = Internal.startFlanges(kernel, time, samplePeriod, ${parameter_values});
{% for flange in flanges %}
    if ${start_switches[loop.index0].name} then
      ${flange.name}.phi = atStart[${loop.index}];
      speeds[${loop.index}] = atStart[${n + loop.index}];
    end if;
{% endfor %}
    for i in 1:${port_count} loop
      pre(published[i]) = atStart[${2 * n} + i];
    end for;
{%- endmacro %}

{% macro equations() %}
    when sample(startTime, samplePeriod) then
      published = Internal.publish(kernel, steps, applied, held,
        applied[${applied_count - n + 1}:${applied_count}]);
{% for flange in flanges %}
      reinit(impulses[${loop.index}], 0);
{% endfor %}
    end when;
    // With pre(), an input that is made from a flange's torque closes no algebraic loop.
    // It has equations of its own, or OpenModelica would divide by cross terms that may be 0.
    for i in 1:${port_count} loop
      port[i] = pre(published[i]);
    end for;
{% for flange in flanges %}
{% set row = loop.index %}
    der(${flange.name}.phi) = speeds[${row}];
    der(impulses[${row}]) = ${flange.name}.tau;
    der(speeds[${row}]) = port[${row}]
{%- for other in flanges %}

      + port[${n * row + loop.index}] * ${other.name}.tau
{%- endfor %};
{% endfor %}
{%- endmacro %}

{% macro connector() %}
    connector Flange "Connects to the flanges and supports of Modelica.Mechanics.Rotational"
      Real phi(quantity = "Angle", unit = "rad", displayUnit = "deg") "Angle turned";
      flow Real tau(quantity = "Torque", unit = "N.m") "Torque on the component";
      annotation(Icon(graphics = {Ellipse(extent = {{-90, -90}, {90, 90}},
        fillColor = {192, 192, 192}, fillPattern = FillPattern.Solid)}));
    end Flange;
{%- endmacro %}

{% macro functions() %}
    impure function startFlanges
      input Kernel kernel;
      input Real startTime;
      input Real period;
      input Real parameters[${parameters | length}];
      output Real values[${2 * n + port_count}];
    external "C" sn_block_start_flanges(kernel, startTime, period, parameters, values) ${external()}
    end startFlanges;

    impure function publish
      input Kernel kernel;
      input Real steps;
      input Real inputs[${applied_count}];
      input Real nextInputs[${held_count}];
      input Real speeds[${n}];
      output Real port[${port_count}];
    external "C" sn_block_publish(kernel, steps, inputs, nextInputs, speeds, port) ${external()}
    end publish;
{%- endmacro %}
